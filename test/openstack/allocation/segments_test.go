//go:build openstack

package allocation

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/openstack/segments"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// inNeutron creates a resource until the test ends.
func (c *cloud) inNeutron(t *testing.T, kind string, fields object) string {
	var answer map[string]struct{ ID string }
	fields["name"] = "berth-test-" + newID()
	c.account.Neutron.Must(t, http.MethodPost, "/v2.0/"+kind+"s", object{kind: fields}, &answer)
	id := answer[kind].ID
	t.Cleanup(func() { c.account.Neutron.Must(t, http.MethodDelete, "/v2.0/"+kind+"s/"+id, nil, nil) })
	return id
}

// novaAggregate returns the id of the aggregate that Neutron keeps in Nova for a segment, or "".
func (c *cloud) novaAggregate(t *testing.T, segment string) string {
	var answer struct{ Aggregates []struct{ Name, UUID string } }
	cloudtest.Microversion(c.account.Nova, "2.41").Must(t, http.MethodGet, "/os-aggregates", nil, &answer)
	for _, aggregate := range answer.Aggregates {
		if strings.HasSuffix(aggregate.Name, segment) {
			return aggregate.UUID
		}
	}
	return ""
}

// await waits for what Neutron does in the background.
func await(t *testing.T, what string, done func() bool) {
	for deadline := time.Now().Add(berthtest.Patience); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

func TestRoutedNetworks(t *testing.T) {
	cloudtest.NeedLab(t, "it makes a network with two segments of the type local")
	t.Parallel()
	c := newCloud(t)
	var ids, subnets, aggregates []string
	t.Cleanup(func() {
		for _, id := range ids {
			await(t, "the segment's provider to go", func() bool {
				return c.api.Call(t, http.MethodGet, "/resource_providers/"+id, nil).Status == http.StatusNotFound
			})
		}
	})
	network := c.inNeutron(t, "network", object{})
	for _, cidr := range []string{"10.201.0.0/24", "10.202.0.0/24"} {
		id := c.inNeutron(t, "segment", object{"network_id": network, "network_type": "local"})
		fields := object{"network_id": network, "segment_id": id, "cidr": cidr, "ip_version": 4, "enable_dhcp": false}
		ids, subnets = append(ids, id), append(subnets, c.inNeutron(t, "subnet", fields))
	}
	for _, id := range ids {
		await(t, "the segment's addresses", func() bool {
			path := "/resource_providers/" + id + "/inventories/IPV4_ADDRESS"
			return c.api.Call(t, http.MethodGet, path, nil).Status == http.StatusOK
		})
		aggregates = append(aggregates, c.novaAggregate(t, id))
	}
	both := slices.Sorted(slices.Values(aggregates))
	deferred := c.inNeutron(t, "port", object{"network_id": network})
	bound := c.inNeutron(t, "port", object{"network_id": network, "fixed_ips": []object{{"subnet_id": subnets[1]}}})
	plain := c.inNeutron(t, "network", object{})
	c.inNeutron(t, "subnet", object{"network_id": plain, "cidr": "10.203.0.0/24", "ip_version": 4})

	got, err := segments.Aggregates(t.Context(), c.session, []novaobject.Network{
		{NetworkID: plain}, {NetworkID: network}, {PortID: deferred}, {PortID: bound, NetworkID: network},
		{NetworkID: "auto"},
	})
	require.NoError(t, err)
	assert.Equal(t, [][]string{both, both, aggregates[1:]}, got)

	// Neutron makes no provider for a segment that has only IPv6.
	id := c.inNeutron(t, "segment", object{"network_id": network, "network_type": "local"})
	c.inNeutron(t, "subnet", object{"network_id": network, "segment_id": id, "cidr": "fd00:1::/64", "ip_version": 6})
	for want, asked := range map[string]novaobject.Network{
		"has no aggregate": {NetworkID: network}, "does not exist": {PortID: newID()},
	} {
		_, err := segments.Aggregates(t.Context(), c.session, []novaobject.Network{asked})
		var refusal *segments.Refusal
		require.ErrorAs(t, err, &refusal)
		assert.Contains(t, refusal.Reason, want)
	}
}
