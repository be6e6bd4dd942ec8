package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/attach"
)

func TestANodeOperationIsCheckedAndGivenDefaults(t *testing.T) {
	good := NodeOperation{
		Node: "worker7", Action: attach.Attach, VolumeID: "7C9E6679-7425-40DE-944B-E07FC1F90AE7",
		Connector: map[string]any{"ip": "192.0.2.7"},
	}
	require.NoError(t, good.Check())
	request := good.request(attach.Caller{})
	assert.Equal(t, strings.ToLower(good.VolumeID), request.VolumeID)
	assert.Equal(t, attach.NodeOptions{Mode: "rw", Connector: map[string]any{"host": "worker7", "ip": "192.0.2.7"}}, request.Options)

	for _, c := range []struct {
		field string
		spoil func(*NodeOperation)
	}{
		{"node", func(o *NodeOperation) { o.Node = "" }},
		{"node", func(o *NodeOperation) { o.Node = "a b" }},
		{"node", func(o *NodeOperation) { o.Node = "--help" }},
		{"action", func(o *NodeOperation) { o.Action = "swap" }},
		{"action", func(o *NodeOperation) { o.Action = attach.Detach }},
		{"volume_id", func(o *NodeOperation) { o.VolumeID = "data" }},
		{"mode", func(o *NodeOperation) { o.Mode = "RW" }},
		{"connector", func(o *NodeOperation) { o.Connector = map[string]any{"ip": strings.Repeat("1", maxConnectorBytes)} }},
	} {
		bad := good
		c.spoil(&bad)
		assert.Equal(t, c.field, AsError(bad.Check()).Field)
	}
}
