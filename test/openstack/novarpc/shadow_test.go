//go:build openstack

package novarpc

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/test/berthtest"
)

func TestServeRefusesAFilterThatItLacks(t *testing.T) {
	r := newRig(t)
	for _, delegated := range [][]string{{}, {"SiteFilter"}} {
		berth := r.NewScheduler(t, berthtest.Config{
			"filter_scheduler.enabled_filters":   []string{"ComputeFilter", "SiteFilter"},
			"filter_scheduler.delegated_filters": delegated,
		})
		berth.Launch(t)
		assert.Positive(t, berth.Wait(t))
		assert.Contains(t, berth.Log(t), "SiteFilter")
	}
}

func TestGoingBackAndShadowing(t *testing.T) {
	r := serving(t, nil)
	id := r.active(t, r.boot("berths")).ID
	r.berth.Stop(t)
	waiting := r.create(t, r.boot("between"))
	startNovaScheduler(t)
	r.AwaitActive(t, waiting)

	r.berth = r.NewScheduler(t, berthtest.Config{"nova_rpc.mode": "shadow"})
	placement := r.throughProxy(t, r.berth)
	r.berth.StartOnBroker(t)
	count := func(outcome string) int {
		return r.berth.Metric(t, `berth_shadow_decisions_total{outcome="`+outcome+`"}`)
	}

	// Nova ignores the hint, and spreads, so it cannot follow it three times.
	volume, differed := r.NewVolume(t, r.Member, r.Hosts[0]), 0
	for range 3 {
		if r.active(t, r.boot("shadowed").Beside(volume)).Host != r.Hosts[0].Name {
			differed++
		}
	}
	await(t, "every call is compared", func() bool { return count("different")+count("same") == 3 })
	assert.Positive(t, differed)
	assert.Equal(t, differed, count("different"))
	var summary decisions.ShadowSummary
	r.berth.V1(r.Admin).Must(t, http.MethodGet, "/shadow", nil, &summary)
	assert.Equal(t, []decisions.Tally{{Name: "VolumeAffinityFilter", Count: differed}}, summary.Causes)
	for _, server := range summary.Servers {
		assert.Equal(t, []string{r.AwaitActive(t, server.ServerID).Host, r.Hosts[0].Name}, []string{server.NovaHost, server.BerthHost})
		assert.Contains(t, server.Why, "does not hold volume "+volume)
	}

	r.Act(t, id, "os-migrateLive", object{"host": nil, "block_migration": "auto"}, "ACTIVE")
	r.settled(t, id, 512)
	assert.Zero(t, placement.writes.Load())
	assert.Empty(t, r.berth.Claims(t))
}
