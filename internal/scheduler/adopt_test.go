package scheduler_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// withFilter puts a filter of the test's own first in the chain.
func withFilter(prepare filters.Filter) func(*scheduler.Chain) {
	return func(c *scheduler.Chain) {
		c.Filters = append([]scheduler.ChainFilter{{Name: "TestFilter", Prepare: prepare}}, c.Filters...)
	}
}

type notOn string

func (n notOn) Passes(h *hoststate.Host) bool { return h.Name != string(n) }
func (notOn) Reason(*hoststate.Host) string   { return "is barred" }

func barredByFlavor(_ context.Context, req *hoststate.Request) (filters.Check, error) {
	return notOn(req.Flavor.Name), nil
}

func TestTheClaimHintTakesOverOnlyAProvisionalClaimOfTheSameBoot(t *testing.T) {
	type request = scheduler.Request
	type row struct {
		first, second func(*request)
		host          string
		claims        int
	}
	same := func(*request) {}
	subtests(t, map[string]row{
		"the same boot":            {same, same, "a", 1},
		"an instance's own claim":  {func(q *request) { q.InstanceIDs = []string{"small"} }, same, "b", 2},
		"a larger flavor":          {same, func(q *request) { q.Flavor.VCPUs = 32 }, "b", 2},
		"another project":          {same, func(q *request) { q.ProjectID = "other" }, "b", 2},
		"another group":            {same, func(q *request) { hinted(q, hoststate.HintGroup, "apart") }, "b", 2},
		"another mode":             {same, func(q *request) { hinted(q, hoststate.HintLocality, "strict-local") }, "b", 2},
		"a host that filters bar":  {same, func(q *request) { q.Flavor.Name = "a" }, "b", 1},
		"a host that Nova refused": {same, func(q *request) { q.Hosts = []string{"b"} }, "b", 1},
	}, func(t *testing.T, c row) {
		r := start(t, hosts(4000, 3900)+volumeCloud, setup{chain: withFilter(barredByFlavor)})
		first := r.place(with(ask(1000), c.first))
		require.Equal(t, "a", first.Host)
		second := with(hinted(ask(1000, "vm"), scheduler.HintClaim, first.InstanceID), c.second)
		assert.Equal(t, c.host, r.place(second).Host)
		assert.Len(t, r.claimed(), c.claims)
		assert.EqualValues(t, 1000*c.claims, r.usedMB("a")+r.usedMB("b"))
	})
}

func TestTheClaimHintTurnsNoRefusalOff(t *testing.T) {
	r := start(t, hosts(4000), setup{})
	strict := func(ids ...string) *scheduler.Request {
		return hinted(ask(1000, ids...), hoststate.HintLocality, "strict-local")
	}
	fromNova := func(id, claim string) *scheduler.Request {
		return with(hinted(strict(id), scheduler.HintClaim, claim), func(q *scheduler.Request) { q.CinderPlaces = true })
	}
	for _, claim := range []string{"made-up", r.place(ask(1000)).InstanceID, r.place(strict("own")).InstanceID} {
		assert.Contains(t, r.fail(fromNova("vm", claim), scheduler.BadRequest).Message, "cannot be strict-local")
	}
	r.fail(hinted(ask(2000, "own"), scheduler.HintClaim, "own"), scheduler.Conflict)
	r.place(fromNova("vm", r.place(strict()).InstanceID))
}
