package decisions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler"
)

// ShadowBest is how many of the best hosts, and of the rejected ones, a record of shadow mode keeps beside Nova's.
const ShadowBest = 5

// The causes of a difference that are no filter's or weigher's name.
const (
	causeNovaRefused = "nova_refused"
	causeUnknownHost = "unknown_host"
)

// Comparison is how Berth's choice compares with Nova's, in shadow mode.
type Comparison struct {
	// Outcome is one of the scheduler's Shadow outcomes.
	Outcome string `json:"outcome"`
	// NovaHost is empty if Nova found none.
	NovaHost string `json:"nova_host,omitempty"`
	// Cause names the filter or weigher behind a difference, and Why words it. Both are empty if there is none.
	Cause string `json:"cause,omitempty"`
	Why   string `json:"why,omitempty"`
}

// compare returns nil outside shadow mode. It needs all the verdicts, of which a record keeps only a few.
func compare(o scheduler.Outcome) *Comparison {
	novaHost, shadowed := o.Request.Labels[scheduler.LabelNovaChoice]
	if !shadowed || !o.Request.DryRun {
		return nil
	}
	c := &Comparison{NovaHost: clipText(novaHost)}
	refused := o.Err != nil && (o.Err.Code == scheduler.NoValidHost || o.Err.Code == scheduler.BadRequest)
	switch unknown := o.Request.Labels[scheduler.LabelNovaChoiceError]; {
	case unknown != "":
		c.Outcome, c.Cause = scheduler.ShadowFailed, string(scheduler.Unavailable)
		c.Why = "Nova's choice could not be read: " + unknown
	case refused && novaHost == "":
		c.Outcome = scheduler.ShadowSame
	case refused:
		c.Outcome, c.Cause, c.Why = scheduler.ShadowRefused, string(o.Err.Code), o.Err.Message
		if v := o.Decision.VerdictOn(novaHost); v != nil && !v.Passed {
			c.Cause, c.Why = v.RejectedBy, rejection(v)+"; "+c.Why
		}
	case o.Err != nil:
		c.Outcome, c.Cause, c.Why = scheduler.ShadowFailed, string(o.Err.Code), o.Err.Message
	default:
		if c.Outcome = o.Decision.CompareWithNova(novaHost); c.Outcome == scheduler.ShadowDifferent {
			c.Cause, c.Why = difference(o.Decision, novaHost)
		}
	}
	c.Why = clip(c.Why, maxMessage)
	return c
}

func rejection(v *scheduler.Verdict) string {
	return fmt.Sprintf("%s rejects %s, which %s", v.RejectedBy, v.Name, cmp.Or(v.Reason, "does not pass"))
}

func difference(d *scheduler.Decision, novaHost string) (cause, why string) {
	own, nova := &d.Placements[0], d.VerdictOn(novaHost)
	switch {
	case novaHost == "":
		return causeNovaRefused, "Nova found no host, and Berth did"
	case nova == nil:
		return causeUnknownHost, "Berth has not judged " + novaHost + ", which its host state may lack"
	case !nova.Passed:
		return nova.RejectedBy, rejection(nova)
	}
	why = fmt.Sprintf("%s weighs %.3f, and %s %.3f", own.Host, own.Weight, novaHost, *nova.Weight)
	if len(own.Weights) == 0 || len(nova.Weights) == 0 {
		return "weight", why
	}
	lead := func(weigher string) float64 { return own.Weights[weigher] - nova.Weights[weigher] }
	cause = slices.MaxFunc(slices.Sorted(maps.Keys(own.Weights)), func(a, b string) int {
		return cmp.Compare(lead(a), lead(b))
	})
	return cause, fmt.Sprintf("%s; %s gives it the largest lead, %.3f", why, cause, lead(cause))
}

// notable keeps the first few verdicts, and that on Nova's host.
func (c *Comparison) notable(verdicts []scheduler.Verdict) (kept []scheduler.Verdict) {
	for i, v := range verdicts {
		if i < ShadowBest || v.Name == c.NovaHost {
			if v.Passed && v.Rank == 0 {
				v.Rank = i + 1
			}
			kept = append(kept, v)
		}
	}
	return kept
}

// ShadowSummary is the answer of GET /v1/shadow.
type ShadowSummary struct {
	Since    time.Time `json:"since"`
	Compared int       `json:"compared"`
	// Outcomes and Causes count over the whole period. Causes has the most frequent first.
	Outcomes map[string]int `json:"outcomes"`
	Causes   []Tally        `json:"causes"`
	// Servers is a page of those on which Berth would have differed, newest first.
	Servers    []Difference `json:"servers"`
	NextMarker string       `json:"next_marker,omitempty"`
	Warnings   []string     `json:"warnings,omitempty"`
}

// Difference is a server that Berth would not have put where Nova did.
type Difference struct {
	Example
	Outcome   string `json:"outcome"`
	Cause     string `json:"cause"`
	NovaHost  string `json:"nova_host,omitempty"`
	BerthHost string `json:"berth_host,omitempty"`
}

// Shadow sums up shadow mode. q.Before and q.Cause narrow only the list of servers.
func (v *View) Shadow(q Query, limit int) *ShadowSummary {
	sum := &ShadowSummary{Since: q.Since, Outcomes: map[string]int{}, Warnings: v.Warnings}
	before, cause := q.Before, q.Cause
	q.shadow, q.Before, q.Cause = true, 0, ""
	causes, seen := map[string]int{}, map[[2]string]bool{}
	for r := range v.scan(v.real, q) {
		// On Nova's RPC topic, every replica shadows every call.
		call := [...]string{r.RequestID, r.firstServer().ID}
		if seen[call] {
			continue
		}
		c := r.Shadow
		seen[call] = true
		sum.Compared++
		sum.Outcomes[c.Outcome]++
		causes[c.Cause]++
		switch {
		case c.Cause == "" || !isOrUnset(cause, c.Cause) || before > 0 && r.Sequence >= before:
		case len(sum.Servers) == limit:
			sum.NextMarker = marker(sum.Servers[limit-1].Sequence)
		default:
			sum.Servers = append(sum.Servers, Difference{
				Example: r.example(c.Why), Outcome: c.Outcome, Cause: c.Cause, NovaHost: c.NovaHost,
				BerthHost: r.firstServer().Host,
			})
		}
	}
	sum.Causes = mostFrequent(causes, maxCauses)
	return sum
}
