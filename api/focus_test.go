package api

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/scheduler"
)

func TestFocusIsAnExcerptOfTheWholeExplanation(t *testing.T) {
	router := demo(t)
	const ask = `{"flavor": {"vcpus": 2, "memory_mb": 65536}, "availability_zone": "a", "dry_run": true, `
	whole := place(t, router, ask+`"explain": true}`).Hosts
	passed := slices.IndexFunc(whole, func(v scheduler.Verdict) bool { return !v.Passed })
	best, worst := whole[0].Name, whole[passed-1].Name

	var want []scheduler.Verdict
	seen := map[string]bool{}
	for i, verdict := range whole {
		if verdict.Passed {
			verdict.Rank = i + 1
		}
		if i < 2 || verdict.Name == worst || verdict.Name == "node30" || !verdict.Passed && !seen[verdict.RejectedBy] {
			want = append(want, verdict)
		}
		seen[verdict.RejectedBy] = true
	}
	assert.Less(t, len(want), 9)
	names := strings.Join([]string{worst, "node30", best, worst, "nowhere"}, `", "`)
	assert.Equal(t, want, place(t, router, ask+`"focus": {"best": 2, "hosts": ["`+names+`"]}}`).Hosts)
}

func TestFocusOnARefusal(t *testing.T) {
	answer := call(demo(t), "POST", "/v1/schedule",
		`{"flavor": {"vcpus": 1, "memory_mb": 9999999}, "focus": {"best": 3, "hosts": ["node09"]}}`)
	var names []string
	for _, verdict := range decoded[scheduler.Decision](t, answer, 409).Hosts {
		names = append(names, verdict.Name)
		assert.Contains(t, verdict.Reason, "9999999")
	}
	assert.Equal(t, []string{"node01", "node09"}, names)
}

func TestFocusHasLimits(t *testing.T) {
	router := demo(t)
	for focus, field := range map[string]string{
		`{"best": -1}`:  "focus.best",
		`{"best": 101}`: "focus.best",
		`{"hosts": [` + strings.Repeat(`"a", `, 100) + `"a"]}`: "focus.hosts",
	} {
		assert.Equal(t, field, failureOf(t, call(router, "POST", "/v1/schedule", small(`"focus": `+focus)), 400).Field)
	}
}
