//go:build openstack

// Package shim tests Berth inside nova-scheduler. Clients talk straight to Nova.
package shim

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

type rig struct {
	*cloudtest.Env
	berth *cloudtest.Berth
	// volumes has one for each of Hosts.
	volumes []string
	// lastAction is the id that Nova gave the last request of act.
	lastAction string
}

// newRig starts Berth. When the test ends, nova-scheduler runs without the shim again.
func newRig(t *testing.T) *rig {
	env := cloudtest.New(t)
	t.Cleanup(func() { cloudtest.Control(t, "shim", "off") })
	return &rig{Env: env, berth: env.StartBerth(t, nil), volumes: env.NewVolumes(t, env.Member)}
}

// useShim restarts nova-scheduler with the shim and these settings, which begin in [berth].
func (r *rig) useShim(t *testing.T, settings string) {
	t.Helper()
	cloudtest.Control(t, "shim", cloudtest.WriteConf(t, fmt.Sprintf("[berth]\nurl = %s\ntimeout = 50\n%s\n", r.berth.URL(), settings)))
}

// bare boots a server without a port, which is much quicker, and returns its id.
func (r *rig) bare(t *testing.T, boot cloudtest.Boot, through berthtest.Client) string {
	t.Helper()
	return boot.With("networks", "none").Create(t, cloudtest.Microversion(through, "2.37"))
}

// act runs a server action as an admin, and returns the server once that is done.
func (r *rig) act(t *testing.T, id, action string, arguments any, wantStatus string) cloudtest.Server {
	t.Helper()
	server, requestID := r.Act(t, id, action, arguments, wantStatus)
	r.lastAction = requestID
	return server
}

// awaitFailedAction waits for Nova to mark the last action as failed, which it does after the server is idle again.
func (r *rig) awaitFailedAction(t *testing.T, id string) {
	t.Helper()
	berthtest.Eventually(t, "Nova has recorded the failure", func() error {
		var action struct{ Message string }
		r.Admin.Nova.Call(t, http.MethodGet, "/servers/"+id+"/os-instance-actions/"+r.lastAction, nil).
			Expect(t, http.StatusOK).DecodeKey(t, "instanceAction", &action)
		if action.Message == "" {
			return errors.New("the action has no message")
		}
		return nil
	})
}

// liveMigrate leaves the choice to the scheduler if host is nil.
func (r *rig) liveMigrate(t *testing.T, id string, host any) string {
	t.Helper()
	server := r.act(t, id, "os-migrateLive", object{"host": host, "block_migration": "auto"}, "ACTIVE")
	berthtest.Eventually(t, "the migration is recorded", func() error {
		var migrations []struct{ Status string }
		r.Admin.Nova.Call(t, http.MethodGet, "/os-migrations?instance_uuid="+id, nil).DecodeKey(t, "migrations", &migrations)
		if slices.ContainsFunc(migrations, func(m struct{ Status string }) bool { return m.Status == "running" }) {
			return fmt.Errorf("%v", migrations)
		}
		return nil
	})
	return server.Host
}

func (r *rig) decisionsOn(t *testing.T, id string) (found []decisions.Record) {
	t.Helper()
	r.berth.V1(r.Admin).Call(t, http.MethodGet, "/decisions/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "decisions", &found)
	return found
}

func (r *rig) shadowCount(t *testing.T, outcome string) int {
	t.Helper()
	metrics := r.berth.Client().Call(t, http.MethodGet, "/metrics", nil).Body
	match := regexp.MustCompile(`berth_shadow_decisions_total\{outcome="` + outcome + `"\} (\d+)`).FindSubmatch(metrics)
	require.NotNil(t, match)
	count, err := strconv.Atoi(string(match[1]))
	require.NoError(t, err)
	return count
}

func hostsOf(t *testing.T, servers []cloudtest.Server) (hosts []string) {
	t.Helper()
	for _, server := range servers {
		require.Equal(t, "ACTIVE", server.Status, "%+v", server)
		hosts = append(hosts, server.Host)
	}
	return hosts
}

func (r *rig) hostNames() (names []string) {
	for _, host := range r.Hosts {
		names = append(names, host.Name)
	}
	return names
}
