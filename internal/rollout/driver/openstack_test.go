package driver

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/fakecloud"
)

const (
	serverID   = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	serverPath = "/nova/v2.1/servers/" + serverID
)

func onFakeCloud(t *testing.T) (OpenStack, *fakecloud.Cloud) {
	cloud := fakecloud.New(t)
	source := openstacksource.New(cloud.Session, openstacksource.Options{})
	return OpenStack{Session: cloud.Session, Source: source, Forget: func(string) {}, Poll: time.Millisecond}, cloud
}

// states turns "ACTIVE a" or "MIGRATING a migrating" into Nova's answers.
func states(lines ...string) (answers []fakecloud.Answer) {
	for _, line := range lines {
		words := append(strings.Fields(line), "")
		answers = append(answers, fakecloud.OK(fmt.Sprintf(
			`{"server": {"id": %q, "status": %q, "OS-EXT-SRV-ATTR:host": %q, "OS-EXT-STS:task_state": %q}}`, serverID, words[0], words[1], words[2])))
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
		"unpinned":    {states: []string{"ACTIVE a", "ACTIVE c"}, unpinned: true, sent: []string{strings.Replace(live, `"b"`, "null", 1)}, want: "c"},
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
	for status, final := range map[int]bool{400: true, 403: true, 409: false, 503: false} {
		d, cloud := onFakeCloud(t)
		cloud.On("GET "+serverPath, states("ACTIVE a")...)
		cloud.On("POST "+serverPath+"/action", fakecloud.Answer{Status: status, Body: `{"fault": {"message": "Not now."}}`})
		_, err := d.MoveServer(t.Context(), rollout.Move{Server: serverID, From: "a", To: "b"})
		assert.ErrorContains(t, err, fmt.Sprint("answered ", status))
		assert.Equal(t, final, errors.As(err, new(rollout.Refusal)), status)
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
		return fakecloud.OK(fmt.Sprintf(`{"volume": {"os-vol-host-attr:host": %q, "migration_status": %q}}`, pool, status))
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

func TestAServiceThatIsDisabledAlreadyKeepsItsReason(t *testing.T) {
	d, cloud := onFakeCloud(t)
	service := func(status string) fakecloud.Answer {
		return fakecloud.OK(`{"services": [{"id": "1", "host": "a", "status": "` + status + `"}]}`)
	}
	cloud.On("GET /nova/v2.1/os-services", service("enabled"), service("disabled"))
	cloud.On("PUT /nova/v2.1/os-services/1", fakecloud.OK("{}"))
	require.NoError(t, d.SetEnabled(t.Context(), "a", false))
	require.NoError(t, d.SetEnabled(t.Context(), "a", false))
	assert.Equal(t, []string{`{"disabled_reason":"berth: host rollout","status":"disabled"}`}, cloud.Sent())
	assert.EqualError(t, d.SetEnabled(t.Context(), "b", true), "there is no nova-compute service on b")
}
