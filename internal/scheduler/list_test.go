package scheduler_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

func TestListingsAgreeWithSingleClaimsOnEveryReplica(t *testing.T) {
	ids, names, projects := []string{"u", "u-1", "v", "w"}, []string{"", "a", "b", "c"}, []string{"", "p", "q"}
	rapid.Check(t, func(t *rapid.T) {
		ctx, shared, cloud := t.Context(), store.NewMemory(), hosts(4000, 4000, 4000)
		replicas := []*rig{start(t, cloud, setup{store: shared}), start(t, cloud, setup{store: shared})}
		pick := func(from []string) string { return rapid.SampledFrom(from).Draw(t, "name") }
		replica := func() *rig { return replicas[rapid.IntRange(0, 1).Draw(t, "replica")] }
		// A change that is refused must leave the listings right too.
		t.Repeat(map[string]func(*rapid.T){
			"place": func(t *rapid.T) {
				req := ask(1000, pick(ids))
				req.ProjectID = pick(projects)
				req.Move, req.Shortlist = rapid.Bool().Draw(t, "move"), rapid.Bool().Draw(t, "shortlist")
				_, _ = replica().Schedule(ctx, req)
			},
			"release":      func(*rapid.T) { _ = replica().Release(ctx, pick(ids)) },
			"release move": func(*rapid.T) { _ = replica().ReleaseMove(ctx, pick(ids)) },
			"finish move":  func(*rapid.T) { _ = replica().FinishMove(ctx, pick(ids)) },
			"": func(t *rapid.T) {
				r := replica()
				q := scheduler.ClaimQuery{Host: pick(names), ProjectID: pick(projects),
					Marker: pick([]string{"", "u", "uz"})}
				listed, err := r.List(ctx, q)
				require.NoError(t, err)
				var want []*scheduler.Claim
				for _, id := range ids {
					c, err := r.Claim(ctx, id)
					if err == nil && id > q.Marker && (q.ProjectID == "" || q.ProjectID == c.ProjectID) &&
						slices.Contains(slices.Concat([]string{"", c.Host}, c.AlsoHeld, c.From), q.Host) {
						want = append(want, &c)
					}
				}
				require.Equal(t, want, slices.Collect(listed))
			},
		})
	})
}

func TestAPageVisitsOnlyItsOwnClaimsAndHoldsUpNoChange(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	r.place(several(500, ask(1)))
	ids := r.claimed()
	var visited []string
	_, err := r.Claims(t.Context(), ids[99], 3, func(c *scheduler.Claim) bool {
		if visited = append(visited, c.InstanceID); len(visited) == 1 {
			require.NoError(t, r.Release(t.Context(), ids[101]))
		}
		return true
	})
	require.NoError(t, err)
	assert.Equal(t, ids[100:103], visited, "the page is of one moment")
	assert.NotContains(t, r.claimed(), ids[101])
}
