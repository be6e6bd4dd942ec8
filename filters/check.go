package filters

import "github.com/berth/berth/hoststate"

// fixed is the constructor of a filter that has no options.
func fixed(filter Filter) func(Options) (Filter, error) {
	return func(Options) (Filter, error) { return filter, nil }
}

// facts lists what a check cannot do without.
type facts []hoststate.Fact

// Bind leaves the check to Nova if the source lacks one of the facts.
func (f facts) Bind(s *hoststate.Snapshot) error {
	for _, fact := range f {
		if !s.Knows(fact) {
			return &Delegated{Why: "the cloud does not expose " + string(fact)}
		}
	}
	return nil
}

// facetCheck is a check that reads one facet of a host and nothing else.
type facetCheck struct {
	facts
	facet  hoststate.Facet
	passes func(*hoststate.Host) bool
	reason func(*hoststate.Host) string
}

func (c facetCheck) Passes(h *hoststate.Host) bool   { return c.passes(h) }
func (c facetCheck) Reason(h *hoststate.Host) string { return c.reason(h) }

func (c facetCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	s.KeepByFacet(set, c.facet, c.passes)
}

// hostList passes the hosts inside a set, or those outside it.
type hostList struct {
	listed hoststate.Set
	inside bool
}

func (l *hostList) Passes(h *hoststate.Host) bool { return l.listed.Has(h.Index) == l.inside }

func (l *hostList) Narrow(_ *hoststate.Snapshot, set *hoststate.Set) {
	if l.inside {
		set.Intersect(&l.listed)
	} else {
		set.Subtract(&l.listed)
	}
}

// soleHint returns the value of a hint that takes only one, or "".
func soleHint(req *hoststate.Request, key string) (string, error) {
	if n := len(req.Hints[key]); n > 1 {
		return "", badRequestf("scheduler hint %s takes one value, not %d", key, n)
	}
	return req.Hints.First(key), nil
}
