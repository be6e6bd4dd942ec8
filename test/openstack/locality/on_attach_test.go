//go:build openstack

// Package locality_test covers locality.on_attach. All its attaches and moves go to Nova's own endpoint.
package locality_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

type lab struct{ *cloudtest.Env }

// start runs a Berth that lists the whole cloud only once, so that all it learns later is from what has changed.
func (l lab) start(t *testing.T, config berthtest.Config) *cloudtest.Berth {
	config["source.locality_interval"], config["rollout.poll_interval"] = "1h", "500ms"
	berth := l.StartBerth(t, config)
	l.strays(t, berth)
	return berth
}

func (l lab) boot(t *testing.T, host cloudtest.Host) string {
	return l.Boot(host.Name).With("host", host.Name).With("networks", "none").Create(t, cloudtest.Microversion(l.Admin.Nova, "2.74"))
}

func (l lab) attach(t *testing.T, server, volume string) {
	cloudtest.Microversion(l.Admin.Nova, "2.60").Must(t, http.MethodPost, "/servers/"+server+"/os-volume_attachments",
		object{"volumeAttachment": object{"volumeId": volume}}, nil)
}

// strays has the volumes that are away, by id.
func (l lab) strays(t *testing.T, berth *cloudtest.Berth) map[string]*locality.Volume {
	var report locality.Report
	berth.V1(l.Admin).Must(t, http.MethodGet, "/locality", nil, &report)
	strays := map[string]*locality.Volume{}
	for stray := range report.Strays() {
		strays[stray.Volume.ID] = stray.Volume
	}
	return strays
}

func (l lab) repairs(t *testing.T, berth *cloudtest.Berth) []rollout.Status {
	var list api.RolloutList
	berth.V1(l.Admin).Must(t, http.MethodGet, "/rollouts", nil, &list)
	return list.Rollouts
}

// awaitRepairs returns once all have ended, and so Nova has recorded each swap.
func (l lab) awaitRepairs(t *testing.T, berth *cloudtest.Berth) {
	berthtest.Eventually(t, "the repairs have ended", func() error {
		for _, repair := range l.repairs(t, berth) {
			if !repair.State.Ended() {
				return fmt.Errorf("%+v", repair)
			}
			require.Equal(t, rollout.Succeeded, repair.State, "%+v", repair)
		}
		return nil
	})
}

func (l lab) awaitOn(t *testing.T, volume string, host cloudtest.Host) {
	l.AwaitVolume(t, volume, func(v cloudtest.Volume) bool { return v.Pool == host.Pool && v.Status == "in-use" })
}

func (l lab) awaitVerdict(t *testing.T, berth *cloudtest.Berth, volume, status, reason string) {
	berthtest.Eventually(t, "the volume is "+status, func() error {
		v := l.strays(t, berth)[volume]
		if v == nil || v.OnAttach == nil {
			return errors.New("it has no verdict")
		}
		if v.OnAttach.Status != status || !strings.Contains(v.OnAttach.Reason, reason) {
			return fmt.Errorf("it is %+v", v.OnAttach)
		}
		return nil
	})
}

func (l lab) cli(t *testing.T, berth *cloudtest.Berth) string {
	cmd := exec.CommandContext(t.Context(), berthtest.Binary(t), "locality", "--url", berth.URL(), "--os-cloud", l.Admin.Cloud)
	cmd.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML())
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func (l lab) snapshot(t *testing.T, volume string) {
	var answer struct{ Snapshot struct{ ID string } }
	l.Admin.Cinder.Must(t, http.MethodPost, "/snapshots", object{"snapshot": object{"volume_id": volume}}, &answer)
	t.Cleanup(func() { l.Admin.Cinder.Must(t, http.MethodDelete, "/snapshots/"+answer.Snapshot.ID, nil, nil) })
}

func TestDataFollowsAnAttachAndAMoveOrSaysWhyNot(t *testing.T) {
	cloudtest.NeedLab(t, "it has volume types for multiattach and for one node")
	l := lab{cloudtest.New(t)}
	a, b := l.Hosts[0], l.Hosts[1]
	db, other := l.boot(t, a), l.boot(t, a)
	free, snapshotted := l.NewVolume(t, l.Admin, b), l.NewVolume(t, l.Admin, b)
	multiattach := l.NewVolume(t, l.Admin, b, object{"volume_type": "multiattach"})
	pinned := l.NewVolume(t, l.Admin, b, object{"volume_type": "on-" + b.Name})
	l.snapshot(t, snapshotted)
	l.AwaitServers(t, "")

	berth := l.start(t, berthtest.Config{})
	l.attach(t, db, free)
	for _, volume := range []string{snapshotted, multiattach, pinned} {
		l.attach(t, other, volume)
	}
	berthtest.Eventually(t, "the attaches are reported", func() error {
		if strays := l.strays(t, berth); strays[free] == nil || strays[pinned] == nil {
			return fmt.Errorf("there are only %v", strays)
		}
		return nil
	})
	l.awaitOn(t, pinned, b)
	l.awaitOn(t, free, b)
	assert.Empty(t, l.repairs(t, berth), "the default is to report")
	assert.Nil(t, l.strays(t, berth)[free].OnAttach)

	berth.Config["locality.on_attach"] = "move"
	berth.Stop(t)
	berth.Start(t)
	l.awaitVerdict(t, berth, snapshotted, rollout.StatusUnmovable, "it has a snapshot")
	l.awaitVerdict(t, berth, multiattach, rollout.StatusUnmovable, "multiattach")
	l.awaitVerdict(t, berth, pinned, rollout.StatusNoPool, "no pool of the volume's type")
	assert.Regexp(t, snapshotted+` +`+other+` +unmovable +it has a snapshot`, l.cli(t, berth))
	l.awaitOn(t, free, a)
	l.awaitRepairs(t, berth)

	l.Act(t, db, "os-migrateLive", object{"host": b.Name, "block_migration": "auto"}, "ACTIVE")
	l.awaitOn(t, free, b)
	l.awaitRepairs(t, berth)
	assert.Equal(t, []string{b.Name, a.Name}, []string{l.AwaitActive(t, db).Host, l.AwaitActive(t, other).Host})
	for _, volume := range l.Volumes(t) {
		assert.True(t, volume.Pool == b.Pool || volume.Status == "deleting", "%+v", volume)
	}
	assert.Equal(t, 2, berth.Metric(t, `berth_locality_volumes_away{status="unmovable"}`))
	for _, line := range []string{"a volume is away from its server", "a volume stays away from its server"} {
		assert.Equal(t, 1, strings.Count(berth.Log(t), fmt.Sprintf("%q volume=%s", line, pinned)), line)
	}
}

func TestTwentyVolumesAttachedAtRandomEndUpLocal(t *testing.T) {
	l, cluster := lab{cloudtest.New(t)}, etcdtest.Start(t, 1)
	var servers []string
	for _, host := range l.Hosts {
		servers = append(servers, l.boot(t, host))
	}
	config := berthtest.Config{"locality.on_attach": "move", "locality.move_budget": 3}
	leader := l.StartReplica(t, cluster, config)
	require.Empty(t, l.repairs(t, leader))
	other := l.StartReplica(t, cluster, config)
	l.AwaitServers(t, "")

	snapshotted := l.NewVolume(t, l.Admin, l.Hosts[1])
	l.snapshot(t, snapshotted)
	l.attach(t, servers[0], snapshotted)
	l.awaitVerdict(t, other, snapshotted, rollout.StatusUnmovable, "it has a snapshot")

	random, away := rand.New(rand.NewPCG(1, 2)), 0
	volumes, homes := make([]string, 20), make([]cloudtest.Host, 20)
	for i := range volumes {
		on, to := random.IntN(len(l.Hosts)), random.IntN(len(l.Hosts))
		volumes[i], homes[i] = l.NewVolume(t, l.Admin, l.Hosts[on]), l.Hosts[to]
		if l.attach(t, servers[to], volumes[i]); on != to {
			away++
		}
	}
	assert.NotContains(t, other.Log(t), "rollout step", "only one replica acts")
	leader.Kill(t)
	for i, volume := range volumes {
		l.awaitOn(t, volume, homes[i])
	}
	l.awaitRepairs(t, other)
	moves := 0
	for _, repair := range l.repairs(t, other) {
		other.V1(l.Admin).Must(t, http.MethodGet, "/rollouts/"+repair.ID, nil, &repair)
		for _, volume := range repair.Hosts {
			moves += len(volume.Moves)
		}
	}
	assert.Equal(t, away, moves)
	for i, host := range l.Hosts {
		assert.Equal(t, host.Name, l.AwaitActive(t, servers[i]).Host)
	}
	t.Logf("%d of 20 volumes were away, and all are local", away)
}

func TestDataFollowsAConfirmedMoveAndAnEvacuationButNotAnOperator(t *testing.T) {
	l := lab{cloudtest.New(t)}
	a, b, c := l.Hosts[0], l.Hosts[1], l.Hosts[len(l.Hosts)-1]
	server, volume := l.boot(t, a), l.NewVolume(t, l.Admin, a)
	l.AwaitServers(t, "")
	l.attach(t, server, volume)
	l.awaitOn(t, volume, a)
	berth := l.start(t, berthtest.Config{"locality.on_attach": "move"})
	// Each migration then comes back to Berth, which holds its room already.
	t.Cleanup(func() { cloudtest.Control(t, "cinder-shim", "off") })
	berth.JoinCinder(t, "on_failure = refuse")

	l.Act(t, server, "migrate", object{"host": b.Name}, "VERIFY_RESIZE")
	l.awaitVerdict(t, berth, volume, rollout.StatusBusy, "yet to be confirmed")
	l.Act(t, server, "confirmResize", nil, "ACTIVE")
	l.awaitOn(t, volume, b)
	l.awaitRepairs(t, berth)

	t.Run("evacuation", func(t *testing.T) {
		l.TakeDown(t, b.Name)
		l.Act(t, server, "evacuate", object{"host": c.Name}, "ACTIVE")
		l.AwaitEvacuated(t, server, b.Name)
		l.awaitOn(t, volume, c)
		l.awaitRepairs(t, berth)
	})

	l.MigrateVolume(t, volume, b)
	l.awaitVerdict(t, berth, volume, rollout.StatusOverridden, "someone migrated it to "+b.Pool)
	berth.Kill(t)
	berth.Start(t)
	l.awaitVerdict(t, berth, volume, rollout.StatusOverridden, "someone migrated it to "+b.Pool)
	assert.Len(t, l.repairs(t, berth), 2)
	l.awaitSwap(t, server, volume)
}

// awaitSwap returns once Nova has the attachment that Cinder has. A server deleted before that leaves its volume in use.
func (l lab) awaitSwap(t *testing.T, server, volume string) {
	type attachment struct {
		ID string `json:"attachment_id"`
	}
	berthtest.Eventually(t, "Nova has recorded the swap", func() error {
		var nova struct{ VolumeAttachment attachment }
		var cinder struct {
			Volume struct{ Attachments []attachment }
		}
		cloudtest.Microversion(l.Admin.Nova, "2.89").Must(t, http.MethodGet, "/servers/"+server+"/os-volume_attachments/"+volume, nil, &nova)
		l.Admin.Cinder.Must(t, http.MethodGet, "/volumes/"+volume, nil, &cinder)
		if !slices.Contains(cinder.Volume.Attachments, nova.VolumeAttachment) {
			return fmt.Errorf("they have %v and %v", nova, cinder)
		}
		return nil
	})
}
