package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
)

func TestAProbeMaySetItsOwnClaimAsideAndIsNotObserved(t *testing.T) {
	observed := 0
	r := start(t, hosts(1000, 10), setup{options: func(o *scheduler.Options) { o.Observe = func(scheduler.Outcome) { observed++ } }})
	r.place(ask(800, "x"))

	again := *ask(800, "x")
	_, err := r.Probe(t.Context(), again)
	assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err))
	again.Replace = true
	decision, err := r.Probe(t.Context(), again)
	require.NoError(t, err)
	assert.Equal(t, "a", decision.Placements[0].Host)

	assert.EqualValues(t, 800, r.usedMB("a"))
	assert.Equal(t, 1, observed)
}
