package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func TestAVolumeTypeMatchesAsInCinder(t *testing.T) {
	const zones = `"RESKEY:availability_zones"`
	for _, c := range []struct {
		pool, spec string
		suits      bool
	}{
		{"storage_protocol: iSCSI", "storage_protocol: iscsi", true},
		{"storage_protocol: iscsi", `"capabilities:storage_protocol": "<or> FC <or> iSCSI"`, true},
		{"storage_protocol: NVMe-oF", "storage_protocol: nvmeof", true},
		{"storage_protocol: iSCSI", "storage_protocol: ISCSI", false},
		{"storage_protocol: NVMe-TCP", "storage_protocol: nvmeof", false},
		{"volume_backend_name: iSCSI", "volume_backend_name: iscsi", false},
		{"extra_capabilities: {storage_protocol: [iSCSI]}", "storage_protocol: iSCSI", true},
		{"availability_zone: Hall B", zones + `: "Hall A, Hall B"`, true},
		{"availability_zone: Hall", zones + `: "Hall A, Hall B"`, false},
		{"availability_zone: nova", zones + `: ""`, false},
	} {
		r := start(t, hosts(100)+fmt.Sprintf(`
pools: [{name: "a@lvm#p", total_capacity_gb: 9, free_capacity_gb: 9, %s}]
volume_types: [{name: t, extra_specs: {%s}}]
default_volume_type: t
`, c.pool, c.spec), setup{})
		_, err := r.Schedule(t.Context(), newVolumes(ask(1), hoststate.StrictLocal, 1))
		if c.suits {
			assert.NoError(t, err, c)
		} else {
			assert.Equal(t, scheduler.NoValidHost, scheduler.CodeOf(err), c)
		}
	}
}

func TestADecisionSaysThatAFilterFunctionWasNotJudged(t *testing.T) {
	r := start(t, hosts(200, 100)+`
pools:
  - {name: "a@lvm#p", total_capacity_gb: 9, free_capacity_gb: 9, extra_capabilities: {filter_function: "volume.size < 2"}}
  - {name: "b@lvm#p", total_capacity_gb: 9, free_capacity_gb: 9, extra_capabilities: {filter_function: null}}
`, setup{})
	warnings := func(host string) []string {
		req := newVolumes(ask(1), hoststate.StrictLocal, 3, 1)
		req.Hosts, req.Count = []string{host}, 2
		decision, err := r.Schedule(t.Context(), req)
		require.NoError(t, err)
		return decision.Warnings
	}
	assert.Equal(t, []string{"Berth does not judge a pool's filter_function, and a@lvm#p has one: " +
		"if Cinder runs DriverFilter, it may refuse the volume there"}, warnings("a"))
	assert.Empty(t, warnings("b"))
}
