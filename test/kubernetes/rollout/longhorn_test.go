//go:build kubernetes

package rollout_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/kubernetes/kubetest"
	"github.com/berth/berth/test/rollouttest"
)

// The volume goes from a to b and on to c. Berth is killed while the evicted pod's volume is being copied.
func TestAOneReplicaVolumeFollowsItsPodBeforeTheHookRuns(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("data", "best-effort", 40, "a")...)
	c.runOn(t, "a", set("db", kubetest.Pod("", kubetest.Stock, "data")))
	c.attach(t, "data", "a")
	manager, budget := c.instanceManager(t, "a")
	c.Delete(t, budget) // As under always-allow, where only Berth keeps the replica running.
	c.policy(t, rollout.AlwaysAllow)
	c.cordon(t, true, "c")
	berth := c.server(t)
	berth.Start(t)
	v1 := v1Of(berth)
	document := object{"action": "maintain", "hosts": []string{"a", "b"}, "approved": true}

	plan := planSays(t, v1, document, "the drain waits for volume data: Longhorn copies it to its pod's new node")
	assert.Empty(t, plan.Problems)
	assert.Contains(t, plan.Waves[0].Moves, rollout.Move{Server: "default/db-0", Volume: "data", From: "a", CopyGB: 40})

	r := rollouttest.Start(t, v1, document)
	r.AwaitEvent(t, "a", "Longhorn has not begun to copy it, and default/db-0 is on b")
	c.attach(t, "data", c.start(t, "db-0"))
	finish := c.beginCopy(t, "data", "a", "b")
	berth.Kill(t)
	berth.Start(t)
	r.AwaitEvent(t, "a", "waiting for Longhorn to copy volume data to b")
	assert.Empty(t, c.hook.Log(t, 0))
	assert.Equal(t, manager.UID(), c.uid(t, manager), "the instance manager serves the copy")
	finish()
	c.hook.Log(t, 1)
	assert.Empty(t, c.uid(t, manager))

	c.cordon(t, false, "c")
	c.hook.Release(t, "a", "b")
	r.AwaitEvent(t, "b", "Longhorn has not begun to copy it")
	next := c.start(t, "db-0")
	c.attach(t, "data", next)
	c.beginCopy(t, "data", "b", next)()
	status := r.AwaitEnd(t, rollout.Succeeded)
	assert.Contains(t, status.Hosts[0].Moves, rollout.Move{Server: "default/db-0", Volume: "data", From: "a", To: "b", CopyGB: 40})
	assert.Equal(t, []string{"start a", "end a", "start b", "end b"}, c.hook.Log(t, 4))
}

func TestAVolumeThatCannotFollowStopsTheDrain(t *testing.T) {
	c := open(t)
	c.Create(t, kubetest.LonghornNode("a", 100), kubetest.LonghornNode("b", 100), kubetest.LonghornNode("c", 30))
	c.Create(t, kubetest.Replicated("data", "best-effort", 40, "a")...)
	peer := pod("peer").Set("metadata.labels", object{"app": "peer"}).Set("spec.nodeName", "b")
	c.Create(t, peer)
	c.runOn(t, "a", set("db", apartFrom("peer", kubetest.Pod("", kubetest.Stock, "data"))))
	c.policy(t, rollout.AlwaysAllow)
	berth := c.server(t)
	berth.Config["rollout.stall_timeout"] = "1s"
	berth.Start(t)
	v1, uid := v1Of(berth), c.uid(t, pod("db-0"))

	const nowhere = "default/db-0 can go to no node that has room for it (on b, its anti-affinity keeps it apart from default/peer)"
	plan := planSays(t, v1, drain("a"), nowhere)
	assert.False(t, plan.Fits)
	assert.Equal(t, []rollout.Choice{rollout.AcceptOutage}, plan.Problems[0].Remedies)
	assert.Contains(t, failure(t, v1, drain("a")), nowhere)
	assert.Equal(t, uid, c.uid(t, pod("db-0")), "it is not evicted in vain")

	c.Delete(t, peer)
	c.Apply(t, kubetest.Setting("concurrent-replica-rebuild-per-node-limit", "0"))
	planSays(t, v1, drain("a"), "it will not be copied elsewhere: concurrent-replica-rebuild-per-node-limit is 0")
	c.Apply(t, kubetest.Setting("concurrent-replica-rebuild-per-node-limit", "5"))
	planSays(t, v1, drain("a"), "the drain waits for volume data")

	assert.Contains(t, failure(t, v1, drain("a")), "after 1s, Longhorn has not begun to copy it")
	assert.False(t, c.cordoned(t, "a"))
}

func TestThePlanKnowsEachDrainPolicy(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("idle", "disabled", 1, "a")...)
	c.Create(t, kubetest.Replicated("remote", "disabled", 2, "a")...)
	c.Create(t, kubetest.Replicated("strict", "strict-local", 4, "a")...)
	c.Create(t, kubetest.Replicated("pair", "disabled", 8, "a", "b")...)
	c.Create(t, kubetest.Replicated("everywhere", "disabled", 16, "a", "b", "c")...)
	c.Create(t, kubetest.LonghornVolume("unused", "disabled", 32), kubetest.Replica("unused", "a").Set("spec.healthyAt", ""))
	c.Create(t, kubetest.Pod("user", kubetest.Stock, "remote").Set("spec.nodeName", "b"))
	c.attach(t, "remote", "b")
	c.instanceManager(t, "a")
	document := with(drain("a"), "sole_copy", "accept-outage")

	for _, test := range []struct {
		policy           rollout.DrainPolicy
		blocking, copied []string
		says             string
	}{
		{"", []string{"idle", "remote", "strict"}, nil,
			"node-drain-policy, block-if-contains-last-replica, blocks the drain while the node has the last replica of volume idle, " +
				"which stays: its dataLocality is not best-effort; give it a healthy replica on an uncordoned node, or set " +
				"node-drain-policy to block-for-eviction-if-contains-last-replica or allow-if-replica-is-stopped, or overrule it " +
				"with the choice accept-outage for longhorn-system/instance-manager-a"},
		{rollout.AllowIfStopped, []string{"remote"}, nil, "block-for-eviction-if-contains-last-replica or always-allow"},
		{rollout.AlwaysAllow, nil, nil, "has the only copy of volume idle, which is detached; it stays"},
		{rollout.EvictIfLast, []string{"strict"}, []string{"idle", "remote"}, "it is strict-local; set node-drain-policy to allow-if"},
		{rollout.EvictAll, []string{"everywhere", "strict"}, []string{"idle", "pair", "remote", "unused"},
			"no other node without a replica of it is in service and has room for it; set node-drain-policy to block-if-contains"},
	} {
		c.policy(t, test.policy)
		berth := c.server(t)
		berth.Start(t)
		plan := planSays(t, v1Of(berth), document, test.says)
		var blocking, copied []string
		for _, problem := range plan.Problems {
			blocking = append(blocking, problem.ID)
		}
		for _, move := range plan.Waves[0].Moves {
			if move.Volume != "" {
				copied = append(copied, move.Volume)
			}
		}
		assert.Equal(t, [][]string{test.blocking, test.copied}, [][]string{blocking, copied}, test.policy)
		berth.Stop(t)
	}
}

func TestADrainDoesNotHangOnAnInstanceManager(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("pair", "disabled", 1, "a", "b")...)
	manager, _ := c.instanceManager(t, "a")
	c.cordon(t, true, "b")
	berth := c.server(t)
	berth.Config["rollout.stall_timeout"] = "1s"
	berth.Start(t)
	v1 := v1Of(berth)

	assert.Contains(t, failure(t, v1, drain("a")), "blocks the drain while the node has the last replica of volume pair",
		"Longhorn does not count a replica on a cordoned node")
	c.cordon(t, false, "b")
	awaitNoProblem(t, v1, drain("a"))
	assert.Contains(t, failure(t, v1, drain("a")), "Longhorn has kept its disruption budget for 1s")
	assert.False(t, c.cordoned(t, "a"))

	c.cordon(t, true, "b")
	overruled := with(drain("a"), "choices", object{"longhorn-system/" + manager.Name(): "accept-outage"})
	rollouttest.Start(t, v1, overruled).AwaitEnd(t, rollout.Succeeded)
	assert.Equal(t, manager.UID(), c.uid(t, manager))
}

func TestADrainWaitsForLonghornToEvictADetachedReplica(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("idle", "disabled", 1, "a")...)
	manager, budget := c.instanceManager(t, "a")
	c.policy(t, rollout.EvictIfLast)
	r := c.maintain(t, object{"hosts": []string{"a"}})
	r.AwaitEvent(t, "a", "waiting for volume idle")

	c.Patch(t, kubetest.Replica("idle", "a"), object{"spec": object{"evictionRequested": true}})
	c.attach(t, "idle", "a")
	finish := c.beginCopy(t, "idle", "a", "c")
	r.AwaitEvent(t, "a", "waiting for Longhorn to copy volume idle to c")
	finish()
	r.AwaitEvent(t, "a", manager.Name()+" cannot be evicted now")
	require.Empty(t, c.hook.Log(t, 0))
	c.Delete(t, budget)
	c.hook.Release(t, "a")
	r.AwaitEnd(t, rollout.Succeeded)
	assert.Empty(t, c.uid(t, manager))
}

func TestAnInstanceManagerStaysForAPodThatStays(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("pair", "disabled", 1, "b", "c")...)
	c.Create(t, kubetest.Pod("bare", kubetest.Stock, "pair").Set("spec.nodeName", "a"))
	c.attach(t, "pair", "a")
	manager, _ := c.instanceManager(t, "a")
	status := rollouttest.Start(t, c.berth(t), with(drain("a"), "unmovable", "accept-outage")).AwaitEnd(t, rollout.Succeeded)
	require.Len(t, status.Hosts[0].Left, 2)
	assert.Equal(t, "longhorn-system/"+manager.Name()+" serves volume pair to default/bare", status.Hosts[0].Left[1].Why)
}

func TestThePlanWarnsOfAVolumeThatIsAttachedWithoutAPod(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("standby", "disabled", 1, "b", "c")...)
	c.attach(t, "standby", "a")
	c.instanceManager(t, "a")
	planSays(t, c.berth(t), drain("a"), "volume standby is attached to the node, and no pod uses it")
}

// No provisioner runs, so the volume outlasts its pod, as a real one does for a moment.
func TestAVolumeThatIsDeletedWithItsPodIsNoObstacle(t *testing.T) {
	c := openWithLonghorn(t)
	for name, place := range map[string]struct{ pod, replica, reclaim string }{
		"scratch": {"a", "a", "Delete"}, "retained": {"b", "b", "Retain"}, "remote": {"c", "b", "Delete"},
	} {
		user := withEphemeralVolume(kubetest.Pod(name, kubetest.WithBerth))
		c.Create(t, user.Set("metadata.ownerReferences", foreignOwner("Worker")))
		c.bind(t, user, place.pod)
		volume := name + "-data-0"
		claim := kubetest.Claim(volume, "", 1)
		berthtest.Eventually(t, "the pod's claim is made", func() error { return c.Try(http.MethodGet, claim.Path(), nil, nil) })
		c.Create(t, kubetest.LonghornVolume(volume, "disabled", 1), kubetest.Replica(volume, place.replica),
			kubetest.PV(volume, volume, "", kubetest.LonghornDriver, 1).
				Set("spec.persistentVolumeReclaimPolicy", place.reclaim).Set("spec.claimRef.uid", c.uid(t, claim)))
		c.Patch(t, claim, object{"spec": object{"volumeName": volume}})
	}
	v1 := c.berth(t)

	planSays(t, v1, drain("b"), "the only copy of volume retained-data-0", "the only copy of volume remote-data-0")
	document := with(drain("a"), "detached", "stop")
	require.Empty(t, planSays(t, v1, document).Problems)
	rollouttest.Start(t, v1, document).AwaitEnd(t, rollout.Succeeded)
}

// A node that is down, or was drained before, has no instance manager whose budget could hold the drain.
func TestTheDrainPolicyHoldsNoNodeWithoutAnInstanceManager(t *testing.T) {
	c := openWithLonghorn(t)
	c.Create(t, kubetest.Replicated("idle", "disabled", 1, "a")...)
	v1 := c.berth(t)
	assert.Contains(t, failure(t, v1, with(drain("a"), "detached", "stop")), "has the only copy of volume idle")
	rollouttest.Start(t, v1, drain("a")).AwaitEnd(t, rollout.Succeeded)
}
