//go:build openstack

package cinder

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// The order is one that Cinder's own spreading would not match.
func TestThirtyVolumesWithTheCLIAreLocalToTheirInstance(t *testing.T) {
	r := newRig(t, patient)
	var servers []cloudtest.Server
	for _, host := range r.Hosts {
		servers = append(servers, r.AwaitActive(t, r.start(t, r.bootOn(host, "owner"))))
	}
	openstack, ids := r.Member.CLI(t, r.Member.Region), make([]string, 30)
	serverOf := func(i int) cloudtest.Server { return servers[i*len(servers)/len(ids)] }
	require.NoError(t, berthtest.Parallel(len(ids), 3, func(i int) (err error) {
		ids[i], err = openstack("volume", "create", "-f", "value", "-c", "id", "--size", "1",
			"--hint", "local_to_instance="+serverOf(i).ID, r.Name("local"))
		return err
	}))
	for i, id := range ids {
		r.assertOn(t, r.host(t, serverOf(i).Host), id)
	}

	t.Run("after a move", func(t *testing.T) {
		moved, _ := r.Act(t, servers[0].ID, "os-migrateLive", object{"host": r.Hosts[1].Name, "block_migration": "auto"}, "ACTIVE")
		require.Equal(t, r.Hosts[1].Name, moved.Host)
		r.assertOn(t, r.Hosts[1], r.create(t, r.Member, localTo(moved.ID), nil))
	})
}

func (r *rig) localToInstance(t *testing.T) {
	host := r.Hosts[0]
	server := r.AwaitActive(t, r.start(t, r.bootOn(host, "owner"))).ID
	local := []string{r.create(t, r.Member, localTo(server), nil), r.create(t, r.Admin, localTo(server), nil)}
	refused := map[string]string{
		"another project's server": r.create(t, r.Stranger, localTo(server), nil),
		"an unknown server":        r.create(t, r.Member, localTo(uuid.NewString()), nil),
		"no pool of the type":      r.create(t, r.Member, localTo(server), object{"volume_type": r.notOnFirstType}),
	}
	for _, id := range local {
		r.assertOn(t, host, id)
	}
	for why, id := range refused {
		t.Run(why, func(t *testing.T) {
			r.assertFailed(t, id)
			assert.NotEqual(t, "placed", r.lastDecision(t, id).Outcome)
			assert.Empty(t, r.holds(t, id))
		})
	}
}

// Both hints lead to one pool, and then to another, so no ranking of Cinder's can pass for them.
func (r *rig) cindersOwnHints(t *testing.T) {
	for i, host := range r.Hosts[:2] {
		others := []string{r.anchors[r.Hosts[1-i]], r.anchors[r.Hosts[2]]}
		same := r.create(t, r.Member, object{"same_host": r.anchors[host]}, nil)
		different := r.create(t, r.Member, object{"different_host": others}, nil)
		r.assertOn(t, host, same)
		r.assertOn(t, host, different)
	}
}
