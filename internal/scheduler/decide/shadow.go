package decide

import "slices"

// How Berth's choice compares with Nova's, in shadow mode.
const (
	ShadowSame      = "same"
	ShadowTie       = "tie"
	ShadowDifferent = "different"
	ShadowRefused   = "refused"
	ShadowFailed    = "failed"
)

// CompareWithNova compares the first instance's host with Nova's choice. A tie shows only in a plan with verdicts.
func (d *Decision) CompareWithNova(novaChoice string) string {
	own := &d.Placements[0]
	switch {
	case own.Host == novaChoice:
		return ShadowSame
	case slices.ContainsFunc(d.Hosts, func(v Verdict) bool {
		return v.Name == novaChoice && v.Weight != nil && *v.Weight >= own.Weight
	}):
		return ShadowTie
	}
	return ShadowDifferent
}

// VerdictOn returns nil if there is no decision, or it has no verdict on that host.
func (d *Decision) VerdictOn(host string) *Verdict {
	for i := 0; d != nil && i < len(d.Hosts); i++ {
		if d.Hosts[i].Name == host {
			return &d.Hosts[i]
		}
	}
	return nil
}
