//go:build openstack

package cinder

import "testing"

// Each feature but shadow mode once, which is what CI has time for. The other tests have the full counts, and the bad days.
func TestBerthPlacesCindersVolumes(t *testing.T) {
	r := newRig(t, "timeout = 50")
	operations := r.newOperations(t)
	t.Run("no room", func(t *testing.T) { r.refusesWhatABootHolds(t, operations) })
	r.freeGB(t, r.Hosts[0])
	t.Run("held", func(t *testing.T) { r.holdsRoomFor(t, operations) })
	together(t, map[string]func(*testing.T){
		"one request id":     func(t *testing.T) { r.bootsShareARequestID(t, r.Member.Nova) },
		"snapshot":           func(t *testing.T) { r.bootsBesideASnapshot(t, r.Member.Nova, r.Hosts[1]) },
		"boot api":           r.bootAPILeavesVolumesToNova,
		"local_to_instance":  r.localToInstance,
		"same and different": r.cindersOwnHints,
		"multi-create":       func(t *testing.T) { r.multiCreates(t, r.Member.Nova) },
	})
	t.Run("anti-affinity", r.avoidsTheGroupsDisks)
	t.Run("fallback", func(t *testing.T) {
		server := r.AwaitActive(t, r.start(t, r.boot("owner"))).ID
		r.kill(t)
		r.fallsBack(t, server)
	})
	r.useNovaShim(t)
	t.Run("nova shim", func(t *testing.T) { r.bootsWithSeveralVolumes(t, r.Member.Nova) })
}
