package locality

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
)

const modeSpec = "berth:data_locality"

// The volume is on the worse host, so a move goes there unless the scheduler ignores the volume.
func TestAModeIsDisabledWhenTheSchedulerTakesItToBe(t *testing.T) {
	file, err := inventory.Parse("cloud.yaml", []byte(`
hosts:
  - {name: a, vcpus: {total: 64}, memory_mb: {total: 65536}, disk_gb: {total: 900}}
  - {name: b, vcpus: {total: 1}, memory_mb: {total: 1024}, disk_gb: {total: 1}}
pools: [{name: "b@lvm#p", total_capacity_gb: 9, free_capacity_gb: 8}]
volume_types:
  - {name: disabled, extra_specs: {"berth:data_locality": disabled}}
  - {name: strict-local, extra_specs: {"berth:data_locality": strict-local}}
  - {name: misspelt, extra_specs: {"berth:data_locality": misspelt}}`))
	require.NoError(t, err)
	named := []string{"", "disabled", "strict-local", "misspelt"}
	for _, fallback := range []string{"disabled", "best-effort"} {
		cfg := config.Default()
		cfg.Locality.Mode = fallback
		chain, _, err := policy.Build(cfg, nil, nil)
		require.NoError(t, err)
		s := scheduler.New(scheduler.Options{Chain: chain, Catalog: file})
		s.Replace(&file.Cloud)
		for i := range 4 * 4 * 4 * 2 {
			v := &hoststate.Volume{ID: "v", Host: "b@lvm#p", SizeGB: 1, Type: named[i%4]}
			w := &Workload{ExtraSpecs: map[string]string{modeSpec: named[i/4%4]}, Hints: hoststate.Hints{}}
			if hint := named[i/16%4]; hint != "" {
				w.Hints[hoststate.HintLocality] = []string{hint}
			}
			if i >= 64 {
				w.Hints[hoststate.HintVolume] = []string{v.ID}
			}
			plan, err := s.Probe(t.Context(), scheduler.Request{InstanceIDs: []string{"s"}, Request: hoststate.Request{
				Flavor: hoststate.Flavor{VCPUs: 1, MemoryMB: 1, ExtraSpecs: w.ExtraSpecs}, Hints: w.Hints, Move: true,
				Volumes: []hoststate.VolumeRequest{{ID: v.ID, Existing: v}},
			}})
			about := fmt.Sprintf("default %s, type %q, %+v", fallback, v.Type, w)
			require.NoError(t, err, about)
			disabled, err := (&Modes{Chain: s.Chain, Types: file}).disabled(t.Context(), w, v)
			require.NoError(t, err)
			assert.Equal(t, plan.Placements[0].Host == "a", disabled, about)
		}
	}
}
