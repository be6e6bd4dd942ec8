package novaobject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

// The parity check reads the objects that Nova itself writes. These are the ones that it does not.

func topologyObject(name, fields string, args ...any) []byte {
	return fmt.Appendf(nil, `{"nova_object.name": %q, "nova_object.version": "1.2", "nova_object.data": {%s}}`,
		name, fmt.Sprintf(fields, args...))
}

func TestHostTopologyOfEmptyAndBadColumns(t *testing.T) {
	for _, pools := range [][]byte{nil, []byte("[]"), topologyObject("PciDevicePoolList", `"objects": []`)} {
		read, err := HostTopology(nil, pools)
		require.NoError(t, err)
		assert.Nil(t, read)
	}
	withCell := func(fields string) []byte {
		return topologyObject("NUMATopology", `"cells": [%s]`, topologyObject("NUMACell", "%s", fields))
	}
	for cause, column := range map[string][]byte{
		"reading NUMATopology":      []byte("{\"cells"),
		"want NUMATopology 1.x":     topologyObject("Flavor", ""),
		"the limits are 64":         topologyObject("NUMATopology", `"cells": [%s{}]`, strings.Repeat("{},", 64)),
		"NUMA cell 3: CPUs must be": withCell(`"id": 3, "pcpuset": [8192]`),
		"a page size of 0 KiB":      withCell(`"mempages": [{}]`),
	} {
		_, err := HostTopology(column, nil)
		assert.ErrorContains(t, err, cause)
	}
}

func TestTopologyRequestOfEmptyOldAndBadFields(t *testing.T) {
	want, err := TopologyRequest(nil, []byte("null"), nil)
	require.NoError(t, err)
	assert.Equal(t, &hoststate.TopologyRequest{}, want)

	old := topologyObject("InstanceNUMACell", `"id": 1, "cpuset": [0, 1], "memory": 512, "cpu_policy": "dedicated"`)
	want, err = TopologyRequest(topologyObject("InstanceNUMATopology", `"cells": [%s]`, old), nil, nil)
	require.NoError(t, err)
	assert.Equal(t, []hoststate.GuestCell{{ID: 1, Dedicated: 2, MemoryMB: 512}}, want.Cells)

	for cause, requests := range map[string]string{
		"a request for -1 PCI devices": string(topologyObject("InstancePCIRequest", `"count": -1`)),
		"the limits are 128 and 1024":  strings.Repeat("{},", 1024) + "{}",
	} {
		_, err = TopologyRequest(nil, topologyObject("InstancePCIRequests", `"requests": [%s]`, requests), nil)
		assert.ErrorContains(t, err, cause)
	}
}
