//go:build openstack

package cinder

import (
	"errors"
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestVolumesWhileBerthIsAway(t *testing.T) {
	r := newRig(t, "timeout = 3")
	host := r.Hosts[1]
	server := r.AwaitActive(t, r.start(t, r.bootOn(host, "owner"))).ID

	t.Run("down", func(t *testing.T) {
		r.kill(t)
		r.fallsBack(t, server)
	})
	t.Run("frozen", func(t *testing.T) {
		r.berth.Signal(t, syscall.SIGSTOP)
		defer r.berth.Signal(t, syscall.SIGCONT)
		r.fallsBack(t, server)
	})
	t.Run("back", func(t *testing.T) {
		r.berth.AwaitNoClaims(t) // It may have answered the calls that nobody waited for.
		r.assertOn(t, host, r.create(t, r.Member, localTo(server), nil))
	})
	t.Run("restarted between the claim and the volume", func(t *testing.T) {
		id, finishBoot := r.pausedBoot(t, host, 30)
		r.berth.Kill(t)
		r.berth.StartOnBroker(t)
		assert.Equal(t, []cloudtest.Hold{{Pool: host.Pool, SizeGB: 30}}, r.holds(t, id))
		finishBoot()
		r.awaitNoHold(t, id)
	})
	t.Run("down when the volume is asked for", func(t *testing.T) {
		gate := r.newGate(t)
		id := r.start(t, gate.before(r.bootOn(host, "orphan", blank(30))))
		r.awaitHold(t, id, host, 30)
		r.awaitOnHost(t, id)
		restart := r.kill(t)
		gate.open(t, host)
		assert.Len(t, r.AwaitActive(t, id).Volumes, 1)
		restart()
		r.awaitNoHold(t, id)
	})
	t.Run("refuse", func(t *testing.T) {
		r.berth.JoinCinder(t, "on_failure = refuse")
		restart := r.kill(t)
		r.assertFailed(t, r.create(t, r.Member, nil, nil))
		restart()
		r.assertOn(t, host, r.create(t, r.Member, on(host), nil))
	})
}

// kill ends Berth until the result is called, or the test ends.
func (r *rig) kill(t *testing.T) (restart func()) {
	restart = func() {
		if !r.berth.Running() {
			r.berth.StartOnBroker(t)
		}
	}
	t.Cleanup(restart)
	r.berth.Kill(t)
	return restart
}

// fallsBack needs a Berth that does not answer.
func (r *rig) fallsBack(t *testing.T, server string) {
	plain, local := r.create(t, r.Member, nil, nil), r.create(t, r.Member, localTo(server), nil)
	assert.Equal(t, "available", r.atRest(t, plain).Status)
	r.assertFailed(t, local)
}

// awaitOnHost returns once a build has reached its host, and so needs no scheduler.
func (r *rig) awaitOnHost(t *testing.T, id string) {
	berthtest.Eventually(t, "the server has a host", func() error {
		var server cloudtest.Server
		r.Admin.Nova.Call(t, http.MethodGet, "/servers/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "server", &server)
		if server.Host == "" {
			return errors.New("it has none")
		}
		return nil
	})
}

func TestFailedVolumesAndBootsLeaveNoRoomHeld(t *testing.T) {
	r := newRig(t, patient)
	host := r.Hosts[2]

	t.Run("a volume errors", func(t *testing.T) {
		id := r.create(t, r.Member, nil, object{"size": 600, "volume_type": r.brokenType})
		r.AwaitVolume(t, id, func(v cloudtest.Volume) bool { return v.Status == "error" })
		assert.Equal(t, "placed", r.lastDecision(t, id).Outcome)
		assert.LessOrEqual(t, len(r.holds(t, id)), 1, "each attempt holds room")
		r.awaitNoHold(t, id)
		r.Member.Cinder.Must(t, http.MethodDelete, "/volumes/"+id, nil, nil)
	})
	t.Run("a boot's first volume errors", func(t *testing.T) {
		gate := r.newGate(t)
		id := r.start(t, gate.before(r.bootOn(host, "broken", ofType(r.brokenType, blank(5)), blank(50))))
		r.awaitHold(t, id, host, 50)
		gate.open(t, host)
		require.Equal(t, "ERROR", r.AwaitServer(t, id).Status)
		r.awaitNoHold(t, id)
	})
	t.Run("a boot is deleted on its host", func(t *testing.T) {
		gate := r.newGate(t)
		id := r.start(t, gate.before(r.bootOn(host, "deleted", r.root(60))))
		r.awaitHold(t, id, host, 60)
		r.awaitOnHost(t, id)
		r.Member.Nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
		gate.open(t, host)
		awaitGone(t, r.Member.Nova, "/servers/"+id)
		r.awaitNoHold(t, id)
	})
	t.Run("a boot is deleted before it reaches its host", func(t *testing.T) {
		cloudtest.StopService(t, "nova-compute-"+host.Name)
		id := r.start(t, r.bootOn(host, "unbuilt", r.root(70)))
		r.awaitHold(t, id, host, 70)
		r.deleteServer(t, id)
		r.awaitNoHold(t, id)
	})
	t.Run("all the room is there again", func(t *testing.T) {
		r.newVolume(t, host, r.freeGB(t, host))
	})
	t.Run("a full pool", func(t *testing.T) {
		r.freeGB(t, host)
		refused := r.AwaitServer(t, r.start(t, strict(r.bootOn(host, "strict", r.root(1)))))
		assert.Equal(t, "ERROR", refused.Status)
		assert.Contains(t, refused.Fault.Message, "No valid host")

		server := r.AwaitActive(t, r.start(t, r.bootOn(host, "lenient", r.root(1))))
		require.Len(t, server.Volumes, 1)
		assert.NotEqual(t, host.Pool, r.atRest(t, server.Volumes[0].ID).Pool)

		id := r.create(t, r.Member, localTo(server.ID), nil)
		r.assertFailed(t, id)
		assert.Contains(t, r.lastDecision(t, id).Message, host.Pool+" has room for 0 GB")
	})
}
