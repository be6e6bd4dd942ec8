package server

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/test/fakecloud"
)

const (
	listServers  = "GET /nova/v2.1/servers/detail"
	hiddenImage  = "00000000-0000-4000-8000-000000000001"
	deletedImage = "00000000-0000-4000-8000-000000000002"
	unsizedCloud = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 9999}, disk_gb: {total: 99}, moving_instances: [moving],
     instances: [plain, pinned, unknown-zone, hidden-image, on-volume, stale-hints, down-cell, unlisted]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 9999}, disk_gb: {total: 99}, instances: [moving]}
aggregates:
  - {name: a, hosts: [a], metadata: {availability_zone: east}}
  - {name: b, hosts: [b], metadata: {availability_zone: west}}
volumes: [{id: root, host: ceph@rbd, attached_to: [on-volume], image_properties: {"trait:CUSTOM_B": required}}]
`
)

func novaServer(id, fields string) string {
	return fmt.Sprintf(`{"id": %q, "status": "ACTIVE", "tenant_id": "p", "OS-EXT-SRV-ATTR:host": "a", %s,
		"OS-EXT-AZ:availability_zone": "east", "flavor": {"original_name": "gone", "vcpus": 1, "ram": 512, "disk": 5}}`, id, fields)
}

// snapshotOf adds a cloud's servers to unsizedCloud, and returns that as it is written and loaded again.
func snapshotOf(t *testing.T, cloud *fakecloud.Cloud) (*inventory.Inventory, error) {
	file, err := inventory.Parse("cloud.yaml", []byte(unsizedCloud))
	require.NoError(t, err)
	source := openstacksource.New(cloud.Session, openstacksource.Options{})
	if err := readServers(t.Context(), source, &file.Contents, slog.New(slog.DiscardHandler)); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	require.NoError(t, inventory.Write(&text, &file.Contents))
	return inventory.Parse("snapshot.json", text.Bytes())
}

func TestASnapshotsServersCanBePlannedFor(t *testing.T) {
	const free = `"scheduler_hints": {}`
	cloud := fakecloud.New(t)
	cloud.On(listServers, fakecloud.OK(`{"servers": [`+strings.Join([]string{
		novaServer("plain", free+`, "name": "web", "image": {"id": "`+deletedImage+`"}`),
		novaServer("pinned", free+`, "pinned_availability_zone": "east"`),
		novaServer("unknown-zone", `"image": ""`),
		novaServer("hidden-image", free+`, "image": {"id": "`+hiddenImage+`"}`),
		novaServer("on-volume", free+`, "image": ""`),
		novaServer("stale-hints", `"scheduler_hints": {"group": "deleted", "same_host_volume_id": "deleted"}`),
		novaServer("moving", free), novaServer("booted-since", free), `{"id": "down-cell", "status": "UNKNOWN"}`,
	}, ",")+`]}`), fakecloud.OK(`{"servers": []}`))
	cloud.On("GET /glance/v2/images/"+hiddenImage, fakecloud.OK(`{"id": "`+hiddenImage+`", "trait:CUSTOM_A": "required"}`))
	cloud.On("GET /glance/v2/images/"+deletedImage, fakecloud.NotFound)
	file, err := snapshotOf(t, cloud)
	require.NoError(t, err)

	chain, _, err := policy.Build(config.Default(), nil, nil)
	require.NoError(t, err)
	s := scheduler.New(scheduler.Options{Chain: chain, Catalog: file, Ephemeral: true})
	require.NoError(t, file.Run(t.Context(), s))
	answer, err := planning.OfFile(file, s).Headroom(t.Context(), planning.Loss{Hosts: []string{"a"}})
	require.NoError(t, err)
	c := answer.Cases[0]
	assert.Equal(t, []planning.Evacuee{
		{InstanceID: "plain", Name: "web", From: "a", To: "b"}, {InstanceID: "stale-hints", From: "a", To: "b"},
	}, c.Placed)
	assert.ElementsMatch(t, []string{"down-cell", "unlisted", "moving"}, c.Unsized)
	reasons := map[string]string{
		"pinned": "not east", "unknown-zone": "not east", "hidden-image": "CUSTOM_A", "on-volume": "CUSTOM_B",
	}
	assert.Len(t, c.Stranded, len(reasons))
	for _, stranded := range c.Stranded {
		assert.Regexp(t, "^no valid host.*"+reasons[stranded.InstanceID], stranded.Reason)
	}
}

func TestASnapshotLacksServersOnlyIfItMayNotListThem(t *testing.T) {
	cloud := fakecloud.New(t)
	cloud.On(listServers, fakecloud.Answer{Status: http.StatusForbidden}, fakecloud.Answer{Status: http.StatusInternalServerError})
	file, err := snapshotOf(t, cloud)
	require.NoError(t, err)
	assert.Empty(t, file.Servers)
	_, err = snapshotOf(t, cloud)
	assert.ErrorContains(t, err, "answered 500")
}
