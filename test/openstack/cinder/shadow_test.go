//go:build openstack

package cinder

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShadowModeChangesNoVolume(t *testing.T) {
	r := newRig(t, patient+"\nshadow = true")
	host := r.Hosts[0]
	server := r.AwaitActive(t, r.start(t, r.bootOn(host, "owner"))).ID
	r.newVolume(t, host, 300) // Cinder now prefers any other pool.

	for outcome, request := range map[string]struct{ hints, fields object }{
		"same":      {},
		"different": {hints: localTo(server)},
		"refused":   {localTo(server), object{"volume_type": r.notOnFirstType}},
	} {
		t.Run(outcome, func(t *testing.T) {
			series := `berth_shadow_volume_decisions_total{outcome="` + outcome + `"}`
			before := r.berth.Metric(t, series)
			volume := r.atRest(t, r.create(t, r.Member, request.hints, request.fields))
			assert.Equal(t, "available", volume.Status)
			assert.NotEqual(t, host.Pool, volume.Pool)
			assert.Empty(t, r.holds(t, volume.ID))
			assert.Equal(t, before+1, r.berth.Metric(t, series))
		})
	}
	t.Run("a boot holds no pool", func(t *testing.T) {
		gate := r.newGate(t)
		id := r.start(t, gate.before(r.bootOn(host, "unheld", r.root(1))))
		r.awaitOnHost(t, id)
		assert.Empty(t, r.holds(t, id))
	})
	t.Run("down", func(t *testing.T) {
		r.kill(t)
		assert.Equal(t, "available", r.atRest(t, r.create(t, r.Member, localTo(server), nil)).Status)
	})
}
