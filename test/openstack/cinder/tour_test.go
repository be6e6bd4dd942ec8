//go:build openstack

package cinder

import "testing"

// Each feature once, which is what CI has time for. The other tests have the full counts, and the bad days.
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
	})
}
