package decisions

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/berth/berth/internal/support/texts"
)

const (
	maxCauses = 100
	// maxExamples bounds each list that describes a cause.
	maxExamples = 5
	maxCause    = 120
)

// Culprit is the filter that removed a refusal's last hosts or pools, or else the record's outcome.
func (r *Record) Culprit() string {
	for _, f := range r.Filters {
		if f.In > 0 && f.Out == 0 {
			return f.Name
		}
	}
	return r.Outcome
}

// cause is the filter that refused, or else the message without what differs from one request to the next.
func (r *Record) cause() string {
	if r.Outcome == Placed {
		return ""
	}
	if culprit := r.Culprit(); culprit != r.Outcome {
		return culprit
	}
	words := strings.Fields(r.Message)
	for i, word := range words {
		if strings.ContainsFunc(word, func(c rune) bool { return unicode.IsDigit(c) || c == '"' }) {
			words[i] = "…"
		}
	}
	return cmp.Or(texts.Clip(strings.Join(slices.Compact(words), " "), maxCause), r.Outcome)
}

// Refusals is the answer of GET /v1/refusals.
type Refusals struct {
	Since time.Time `json:"since"`
	Total int       `json:"total"`
	// Causes has the most frequent first. CausesOmitted counts the rest.
	Causes        []*Cause `json:"causes"`
	CausesOmitted int      `json:"causes_omitted,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}

// Cause sums up the refusals that have one [Record.Cause].
type Cause struct {
	Cause   string `json:"cause"`
	Outcome string `json:"outcome"`
	// Count counts requests, and Servers the servers that they asked for.
	Count   int       `json:"count"`
	Servers int       `json:"servers"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	// Projects and Flavors have the most frequent few, and Latest the newest few.
	Projects []Tally   `json:"projects"`
	Flavors  []Tally   `json:"flavors"`
	Latest   []Example `json:"latest"`

	projects, flavors map[string]int
}

// Tally is how often a name came up.
type Tally struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Example points to a decision, and to the first of its servers.
type Example struct {
	Sequence  uint64    `json:"sequence"`
	At        time.Time `json:"at"`
	RequestID string    `json:"request_id,omitempty"`
	ServerID  string    `json:"server_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	ProjectID string    `json:"project_id,omitempty"`
	Why       string    `json:"why"`
}

func (r *Record) example(why string) Example {
	server := r.firstServer()
	return Example{
		Sequence: r.Sequence, At: r.At, RequestID: r.RequestID, ServerID: server.ID, Name: server.Name,
		ProjectID: r.Request.ProjectID, Why: why,
	}
}

// Refusals groups the selected requests that were not placed. Dry runs do not count.
func (v *View) Refusals(q Query) *Refusals {
	q.refusals, q.DryRun = true, new(false)
	sum, causes := &Refusals{Since: q.Since, Warnings: v.Warnings}, map[[2]string]*Cause{}
	for r := range v.scan(v.real, q) {
		key := [...]string{r.Outcome, r.Cause}
		if causes[key] == nil {
			causes[key] = &Cause{
				Cause: r.Cause, Outcome: r.Outcome, Last: r.At, projects: map[string]int{}, flavors: map[string]int{},
			}
		}
		causes[key].add(r)
		sum.Total++
	}
	sum.Causes = slices.SortedFunc(maps.Values(causes), func(a, b *Cause) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(b.Latest[0].Sequence, a.Latest[0].Sequence))
	})
	sum.CausesOmitted = max(len(causes)-maxCauses, 0)
	sum.Causes = sum.Causes[:len(causes)-sum.CausesOmitted]
	for _, c := range sum.Causes {
		c.Projects, c.Flavors = mostFrequent(c.projects, maxExamples), mostFrequent(c.flavors, maxExamples)
	}
	return sum
}

// add takes records from the newest to the oldest.
func (c *Cause) add(r *Record) {
	c.Count, c.Servers, c.First = c.Count+1, c.Servers+r.Request.Instances, r.At
	c.projects[r.Request.ProjectID]++
	c.flavors[r.Request.Flavor]++
	if len(c.Latest) < maxExamples {
		c.Latest = append(c.Latest, r.example(r.Message))
	}
}

// mostFrequent leaves out the empty name.
func mostFrequent(counts map[string]int, limit int) (tallies []Tally) {
	for name, count := range counts {
		if name != "" {
			tallies = append(tallies, Tally{name, count})
		}
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return tallies[:min(len(tallies), limit)]
}
