package driver

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/support/cache"
	"github.com/berth/berth/test/fakecloud"
)

const (
	serverID   = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	serverPath = "/nova/v2.1/servers/" + serverID
)

func onFakeCloud(t *testing.T) (OpenStack, *fakecloud.Cloud) {
	cloud := fakecloud.New(t)
	source := openstacksource.New(cloud.Session, openstacksource.Options{})
	state := hoststate.NewEditor(&hoststate.Cloud{}, hoststate.Settings{})
	return OpenStack{
		Session: cloud.Session, Source: source, Forget: func(string) {}, Poll: time.Millisecond, Projects: cache.New[string](1),
		View: func(read func(*hoststate.Snapshot)) error { read(&state.Snapshot); return nil },
	}, cloud
}

// states turns "ACTIVE a" or "MIGRATING a migrating" into Nova's answers.
func states(lines ...string) (answers []fakecloud.Answer) {
	for _, line := range lines {
		words := append(strings.Fields(line), "")
		answers = append(answers, fakecloud.OK(fmt.Sprintf(
			`{"server": {"id": %q, "status": %q, "OS-EXT-SRV-ATTR:host": %q, "OS-EXT-STS:task_state": %q}}`,
			serverID, words[0], words[1], words[2])))
	}
	return answers
}

func TestMovingAServer(t *testing.T) {
	const live = `{"os-migrateLive":{"block_migration":"auto","host":"b"}}`
	for name, c := range map[string]struct {
		states, sent []string
		unpinned     bool
		// want is the host, or the start of a refusal.
		want string
	}{
		"live":      {states: []string{"ACTIVE a", "MIGRATING a migrating", "ACTIVE b"}, sent: []string{live}, want: "b"},
		"under way": {states: []string{"MIGRATING a migrating", "ACTIVE b"}, want: "b"},
		"cold": {
			states: []string{"SHUTOFF a", "VERIFY_RESIZE b", "VERIFY_RESIZE b", "SHUTOFF b"},
			sent:   []string{`{"migrate":{"host":"b"}}`, `{"confirmResize":null}`}, want: "b",
		},
		"unpinned": {states: []string{"ACTIVE a", "ACTIVE c"}, unpinned: true,
			sent: []string{strings.Replace(live, `"b"`, "null", 1)}, want: "c"},
		"left behind": {states: []string{"ACTIVE a"}, sent: []string{live}, want: "Nova left it ACTIVE on a"},
		"suspended":   {states: []string{"SUSPENDED a"}, want: "Nova left it SUSPENDED on a"},
	} {
		t.Run(name, func(t *testing.T) {
			d, cloud := onFakeCloud(t)
			cloud.On("GET "+serverPath, states(c.states...)...)
			cloud.On("POST "+serverPath+"/action", fakecloud.Answer{Status: http.StatusAccepted})
			host, err := d.MoveServer(t.Context(), rollout.Move{Server: serverID, From: "a", To: "b", Unpinned: c.unpinned})
			if refusal, is := errors.AsType[rollout.Refusal](err); is {
				host, _, _ = strings.Cut(string(refusal), ";")
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, []any{c.want, c.sent}, []any{host, cloud.Sent()})
		})
	}
}

func TestOnlyNovasOwnRefusalEndsAMove(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		final   bool
	}{
		{400, "No.", true}, {403, "No.", true}, {503, "Not now.", false},
		{409, "Cannot 'os-migrateLive' instance s while it is in task_state rebooting", false},
		{409, "Feature not supported with instances that have shares.", true},
	} {
		status, final := c.status, c.final
		d, cloud := onFakeCloud(t)
		cloud.On("GET "+serverPath, states("ACTIVE a")...)
		cloud.On("POST "+serverPath+"/action", fakecloud.Answer{Status: status, Body: `{"fault": {"message": "` + c.message + `"}}`})
		_, err := d.MoveServer(t.Context(), rollout.Move{Server: serverID, From: "a", To: "b"})
		assert.ErrorContains(t, err, fmt.Sprint("answered ", status))
		assert.Equal(t, final, errors.As(err, new(rollout.Refusal)), c)
	}
}

func TestAServersHintsAreReadOrLeftToNova(t *testing.T) {
	d, cloud := onFakeCloud(t)
	cloud.On("GET "+serverPath, states("ACTIVE a")[0], fakecloud.OK(
		`{"server": {"id": "s", "status": "ACTIVE", "scheduler_hints": {"different_host": ["x", "y"], "group": "g"}}}`))
	server, err := d.Server(t.Context(), serverID)
	require.NoError(t, err)
	assert.Len(t, server.Unseen, 1)
	server, err = d.Server(t.Context(), serverID)
	require.NoError(t, err)
	assert.Equal(t, hoststate.Hints{"different_host": {"x", "y"}, "group": {"g"}}, server.Request.Hints)
	assert.Empty(t, server.Unseen)
}

func TestMovingAVolumeWaitsForCinderAndForNovasSwap(t *testing.T) {
	d, cloud := onFakeCloud(t)
	on := func(pool, status string) fakecloud.Answer {
		return fakecloud.OK(fmt.Sprintf(`{"volume": {"id": "v", "os-vol-host-attr:host": %q, "migration_status": %q}}`, pool, status))
	}
	cloud.On("GET /cinder/v3/volumes/v", on("a@lvm#p", ""), on("a@lvm#p", "migrating"), on("b@lvm#p", "success"))
	cloud.On("POST /cinder/v3/volumes/v/action", fakecloud.Answer{Status: http.StatusAccepted})
	cloud.On("GET "+serverPath+"/os-instance-actions", fakecloud.OK(`{"instanceActions": [{"action": "swap_volume", "request_id": "r"}]}`))
	cloud.On("GET "+serverPath+"/os-instance-actions/r", fakecloud.OK(`{"instanceAction": {"events": [{}]}}`),
		fakecloud.Answer{Status: http.StatusBadGateway}, fakecloud.OK(`{"instanceAction": {"events": [{"finish_time": "now"}]}}`))
	require.ErrorContains(t, d.MoveVolume(t.Context(), "v", "b@lvm#p", serverID), "answered 502")
	require.NoError(t, d.MoveVolume(t.Context(), "v", "b@lvm#p", serverID))
	assert.Equal(t, []string{`{"os-migrate_volume":{"host":"b@lvm#p"}}`}, cloud.Sent())
}

func TestAVolumeIsAtRestUnlessCinderIsMigratingIt(t *testing.T) {
	d, cloud := onFakeCloud(t)
	const answer = `{"volume": {"id": "v", "size": 5, "os-vol-host-attr:host": "a@lvm#p", "migration_status": %q}}`
	cloud.On("GET /cinder/v3/volumes/v", fakecloud.OK(fmt.Sprintf(answer, "starting")), fakecloud.OK(fmt.Sprintf(answer, "error")))
	volume, err := d.VolumeAtRest(t.Context(), "v")
	require.NoError(t, err)
	assert.Nil(t, volume)
	volume, err = d.VolumeAtRest(t.Context(), "v")
	require.NoError(t, err)
	assert.Equal(t, []any{"a@lvm#p", 5.0}, []any{volume.Host, volume.SizeGB})
}

func TestOneVolumeIsReadWithWhatKeepsItInPlace(t *testing.T) {
	for want, c := range map[string]struct{ fields, snapshots string }{
		"":                            {},
		"it has a snapshot":           {snapshots: `{"id": "s", "volume_id": "v"}`},
		"it is in the volume group g": {fields: `, "group_id": "g"`},
		"it is encrypted, and Nova swaps no LUKS volume": {fields: `, "encrypted": true`},
	} {
		d, cloud := onFakeCloud(t)
		cloud.On("GET /cinder/v3/volumes/v", fakecloud.OK(`{"volume": {"id": "v", "status": "in-use"`+c.fields+`}}`))
		cloud.On("GET /cinder/v3/snapshots", fakecloud.Answer{Status: http.StatusBadGateway},
			fakecloud.OK(`{"snapshots": [`+c.snapshots+`]}`))
		_, err := d.Volume(t.Context(), "v")
		require.ErrorContains(t, err, "answered 502")
		volume, err := d.Volume(t.Context(), "v")
		require.NoError(t, err)
		assert.Equal(t, want, volume.Stuck)
	}
}

func TestAGroupsMoveIsForced(t *testing.T) {
	d, cloud := onFakeCloud(t)
	cloud.On("GET "+serverPath, states("ACTIVE a")...)
	cloud.On("POST "+serverPath+"/action", fakecloud.Answer{Status: http.StatusAccepted})
	_, err := d.MoveServer(t.Context(), rollout.Move{Server: serverID, From: "a", To: "b", Group: "g"})
	assert.ErrorContains(t, err, "disable_group_policy_check_upcall")
	assert.Equal(t, []string{`{"os-migrateLive":{"block_migration":"auto","force":true,"host":"b"}}`}, cloud.Sent())
}

func TestStoppingAServer(t *testing.T) {
	d, cloud := onFakeCloud(t)
	cloud.On("GET "+serverPath, states("ACTIVE a", "ACTIVE a powering-off", "SHUTOFF a")...)
	cloud.On("POST "+serverPath+"/action", fakecloud.Answer{Status: http.StatusAccepted})
	require.NoError(t, d.SetRunning(t.Context(), serverID, false))
	require.NoError(t, d.SetRunning(t.Context(), serverID, false))
	require.ErrorContains(t, d.SetRunning(t.Context(), serverID, true), "Nova left it SHUTOFF")
	assert.Equal(t, []string{`{"os-stop":null}`, `{"os-start":null}`}, cloud.Sent())
}

func TestWhatKeepsAServerFromMoving(t *testing.T) {
	for state, want := range map[[2]string]string{
		{"ACTIVE", ""}:    "",
		{"SUSPENDED", ""}: "Nova does not migrate a server that is SUSPENDED",
		{"ACTIVE", `"accel:device_profile": "fpga"`}: "it has a Cyborg accelerator",
		{"ACTIVE", `"hw:mem_encryption": "Yes"`}:     "its memory is encrypted",
		{"ACTIVE", `"hw:tpm_version": "2.0"`}:        "it has a vTPM",
		{"SHUTOFF", `"hw:tpm_version": "2.0"`}:       "",
	} {
		d, cloud := onFakeCloud(t)
		cloud.On("GET "+serverPath, fakecloud.OK(fmt.Sprintf(
			`{"server": {"id": "s", "status": %q, "flavor": {"extra_specs": {%s}}}}`, state[0], state[1])))
		server, err := d.Server(t.Context(), serverID)
		require.NoError(t, err)
		why, _, _ := strings.Cut(server.Stuck, ",")
		assert.Equal(t, want, why, state)
	}
}

func TestWhatKeepsAVolumeFromMoving(t *testing.T) {
	for fields, want := range map[string]string{
		`"status": "in-use", "replication_status": "not-capable", "migration_status": "error"`: "",
		`"status": "available", "group_id": "g"`:                                               "it is in the volume group g",
		`"status": "available", "consistencygroup_id": "c"`:                                    "it is in the volume group c",
		`"status": "available", "replication_status": "enabled"`:                               "it is replicated (enabled)",
		`"status": "in-use", "attachments": [{"host_name": "h"}]`: "it is attached to a machine " +
			"that Nova does not manage",
		`"status": "error_extending"`:                           "its status is error_extending",
		`"status": "backing-up"`:                                "for now: it is backing-up",
		`"status": "available", "migration_status": "starting"`: "for now: Cinder is migrating it",
	} {
		var v volume
		require.NoError(t, json.Unmarshal([]byte("{"+fields+"}"), &v))
		m := v.model(false)
		assert.Equal(t, want, m.Stuck+strings.TrimSuffix("for now: "+m.Busy, "for now: "), fields)
	}
}

// Cinder lists no pool of a disabled service, so the reason is all that ties it to its host.
func TestADisabledVolumeServiceIsFoundByItsReason(t *testing.T) {
	d, cloud := onFakeCloud(t)
	cloud.On("GET /nova/v2.1/os-services", fakecloud.OK(
		`{"services": [{"id": "1", "host": "a", "status": "disabled", "disabled_reason": "bad memory"}]}`))
	cloud.On("GET /cinder/v3/os-services", fakecloud.OK(`{"services": [{"host": "ceph@rbd", "status": "enabled"},
		{"host": "store7@lvm", "status": "disabled", "disabled_reason": "berth: drained on a"}]}`))
	cloud.On("PUT /cinder/v3/os-services/disable-log-reason", fakecloud.OK("{}"))
	services, err := d.Services(t.Context(), "a")
	require.NoError(t, err)
	require.Equal(t, []rollout.Service{
		{ID: "1", Host: "a", Reason: "bad memory"}, {ID: "store7@lvm", Host: "a", Storage: true, Reason: rollout.ReasonDrained},
	}, services)
	require.NoError(t, d.SetService(t.Context(), services[1]))
	assert.Equal(t, []string{`{"binary":"cinder-volume","disabled_reason":"berth: drained on a","host":"store7@lvm"}`}, cloud.Sent())
}

func TestAVolumeServiceIsEnabledOnlyWhenCinderListsItSo(t *testing.T) {
	const (
		berths  = `"status": "disabled", "disabled_reason": "berth: host rollout on a"`
		frozen  = `"status": "disabled", "disabled_reason": "frozen", "frozen": true`
		over    = `"status": "disabled", "disabled_reason": "last disabled by Berth"`
		enabled = `"status": "enabled", "disabled_reason": "last disabled by Berth"`
	)
	for name, c := range map[string]struct {
		listed []string
		calls  int
		fails  string
	}{
		"enable works":              {listed: []string{berths, enabled}, calls: 2},
		"only a thaw does":          {listed: []string{berths, over, enabled}, calls: 4},
		"a thaw is still to come":   {listed: []string{frozen, enabled}, calls: 1},
		"the operator has taken it": {listed: []string{`"status": "disabled", "disabled_reason": "slow disk"`}},
		"nothing works":             {listed: []string{berths, over, frozen}, calls: 4, fails: "still disabled"},
	} {
		d, cloud := onFakeCloud(t)
		var answers []fakecloud.Answer
		for _, fields := range c.listed {
			answers = append(answers, fakecloud.OK(`{"services": [{"host": "a@lvm", `+fields+`}]}`))
		}
		cloud.On("GET /cinder/v3/os-services", answers...)
		for _, verb := range []string{"disable-log-reason", "enable", "freeze", "thaw"} {
			cloud.On("PUT /cinder/v3/os-services/"+verb, fakecloud.OK("{}"))
		}
		if err := d.SetService(t.Context(), rollout.Service{ID: "a@lvm", Storage: true, Enabled: true}); c.fails == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.fails, name)
		}
		assert.Len(t, cloud.Sent(), c.calls, name)
	}
}
