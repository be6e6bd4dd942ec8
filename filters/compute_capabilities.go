package filters

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

// computeCapabilities keeps the hosts whose attributes satisfy the flavor's
// extra specs: those under "capabilities:", and unscoped ones that name an attribute or a statistic.
func computeCapabilities(_ context.Context, req *hoststate.Request) (Check, error) {
	var wanted []capability
	for key, value := range req.Flavor.ExtraSpecs {
		path, scoped := strings.CutPrefix(key, "capabilities:")
		switch {
		case key == "hw:maxphysaddr_bits":
			wanted = append(wanted, capability{path: "cpu_info:maxphysaddr:bits", want: specmatch.Parse(">= " + value)})
		case scoped || isAttribute(key):
			wanted = append(wanted, capability{path: path, want: specmatch.Parse(value)})
		case !strings.Contains(key, ":"):
			wanted = append(wanted, capability{path: key, want: specmatch.Parse(value), optional: true})
		}
	}
	if wanted == nil {
		return nil, nil
	}
	check := &capabilitiesCheck{wanted: wanted}
	slices.SortFunc(check.wanted, func(a, b capability) int { return strings.Compare(a.path, b.path) })
	for i := range check.wanted {
		c := &check.wanted[i]
		path := strings.Split(c.path, ":")
		if !isAttribute(path[0]) {
			path = slices.Insert(path, 0, "stats")
		}
		var err error
		if c.attribute, err = lookupAttribute(path); err != nil {
			return nil, err
		}
		c.low, c.high, c.ranged = c.want.Range()
		if !c.optional || statistic.MatchString(c.path) { // Other unscoped specs are usually meant for aggregates.
			check.facts = append(check.facts, c.facts...)
		}
	}
	return check, nil
}

// statistic matches the names that compute nodes report among their statistics.
var statistic = regexp.MustCompile(`^(io_workload$|cpu_arch$|num_(vm|task|os_type|proj)_)`)

// capability is one extra spec.
type capability struct {
	attribute
	path      string
	want      specmatch.Requirement
	low, high float64
	ranged    bool
	// optional passes a host that does not report the statistic.
	optional bool
}

func (c *capability) passes(h *hoststate.Host) bool {
	if c.optional {
		text, has := h.Stats[c.path]
		return !has || c.want.Matches(text)
	}
	if c.ranged && c.number != nil {
		n := c.number(h)
		return c.low <= n && n <= c.high
	}
	text, has := c.text(h)
	return has && c.want.Matches(text)
}

func (c *capability) narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	switch {
	case c.hypervisor:
		s.KeepByFacet(set, hoststate.FacetHypervisor, c.passes)
	case c.ranged && c.column != nil:
		if !math.IsInf(c.low, -1) {
			set.KeepAtLeast(s.Column(*c.column), c.low)
		}
		if !math.IsInf(c.high, 1) {
			set.KeepBelow(s.Column(*c.column), math.Nextafter(c.high, math.Inf(1)))
		}
	default:
		s.Keep(set, c.passes)
	}
}

type capabilitiesCheck struct {
	facts
	wanted []capability
}

func (c *capabilitiesCheck) unmet(h *hoststate.Host) *capability {
	for i := range c.wanted {
		if !c.wanted[i].passes(h) {
			return &c.wanted[i]
		}
	}
	return nil
}

func (c *capabilitiesCheck) Passes(h *hoststate.Host) bool { return c.unmet(h) == nil }

// ReadsLoad tells a count whether it must ask about each instance.
func (c *capabilitiesCheck) ReadsLoad() bool {
	return slices.ContainsFunc(c.wanted, func(wanted capability) bool { return wanted.mayBeLoad() })
}

func (c *capabilitiesCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	for i := range c.wanted {
		c.wanted[i].narrow(s, set)
	}
}

func (c *capabilitiesCheck) Reason(h *hoststate.Host) string {
	unmet := c.unmet(h)
	if text, has := unmet.text(h); has {
		return fmt.Sprintf("has %s %.200s, and the flavor asks for %q", unmet.path, text, unmet.want)
	}
	return fmt.Sprintf("reports no %s, and the flavor asks for %q", unmet.path, unmet.want)
}
