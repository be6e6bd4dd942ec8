package topology

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

const gpuAlias = `{"name": "gpu", "vendor_id": "10de", "device_type": "type-PF", "live_migratable": "Yes"}`

// derive takes key=value pairs, of which those that start with hw_ are the image's.
func derive(settings string, aliases ...string) (*wants, error) {
	req := hoststate.Request{Flavor: hoststate.Flavor{VCPUs: 4, MemoryMB: 4096, ExtraSpecs: tags{}}}
	req.Image.Properties = tags{}
	for setting := range strings.FieldsSeq(settings) {
		if key, value, _ := strings.Cut(setting, "="); strings.HasPrefix(key, "hw_") {
			req.Image.Properties[key] = value
		} else {
			req.Flavor.ExtraSpecs[key] = value
		}
	}
	return Derive(&req, Options{Aliases: aliases})
}

func TestDerive(t *testing.T) {
	for settings, want := range map[string]*wants{
		"": nil, "hw:cpu_policy=shared hw:cpu_sockets=2": nil,
		"resources:PCPU=5 hw:emulator_threads_policy=isolate trait:HW_CPU_HYPERTHREADING=required": {
			CPUPolicy: dedicated, ThreadPolicy: requireThreads, EmulatorPolicy: isolate, Cells: []guest{{Dedicated: 4, MemoryMB: 4096}},
		},
		"hw:cpu_policy=mixed hw:cpu_dedicated_mask=^0 hw_numa_nodes=2 hw:mem_page_size=large hw_mem_page_size=2MB": {
			CPUPolicy: mixed, Cells: []guest{
				{Shared: 1, Dedicated: 1, MemoryMB: 2048, PageSizeKB: 2048}, {ID: 1, Dedicated: 2, MemoryMB: 2048, PageSizeKB: 2048},
			},
		},
		"hw:numa_nodes=2 hw:numa_cpus.0=0,2-3 hw:numa_cpus.1=1 hw:numa_mem.0=4000 hw:numa_mem.1=96": {
			Cells: []guest{{Shared: 3, MemoryMB: 4000}, {ID: 1, Shared: 1, MemoryMB: 96}},
		},
		"pci_passthrough:alias=gpu:2 hw_pci_numa_affinity_policy=socket": {PCI: []hoststate.PCIRequest{{
			Alias: "gpu", Count: 2, NUMAPolicy: socket, Specs: []tags{{"vendor_id": "10de", tagType: "type-PF", tagLive: "true"}},
		}}},
	} {
		got, err := derive(settings, gpuAlias)
		require.NoError(t, err, settings)
		assert.Equal(t, want, got, settings)
	}
}

func TestDeriveRefuses(t *testing.T) {
	for settings, cause := range map[string]string{
		"hw:numa_nodes=3":   "4 vCPUs and 4096 MiB do not divide among 3 NUMA cells",
		"hw:numa_nodes=129": "must be a number from 1 to 128",
		"hw:numa_nodes=1 hw:numa_cpus.0=0-2 hw:numa_mem.0=4096":   "must hold each of 4 vCPUs once",
		"hw:cpu_policy=shared hw_cpu_policy=dedicated":            "the flavor allows only shared",
		"hw:cpu_policy=mixed hw:cpu_dedicated_mask=0-99999999999": "is not a CPU or a range",
		"hw:cpu_thread_policy=isolate":                            "need pinned CPUs",
		"hw_mem_page_size=large":                                  "the image names a page size",
		"pci_passthrough:alias=gpu:-1":                            `"gpu:-1" is not name:count`,
		"pci_passthrough:alias=" + strings.Repeat("gpu:1,", 128):  "more than 128 entries",
	} {
		_, err := derive(settings, gpuAlias)
		assert.ErrorContains(t, err, cause)
	}
	_, err := derive("pci_passthrough:alias=fpga:1", gpuAlias)
	assert.ErrorIs(t, err, ErrUnknownAlias)
	for line, cause := range map[string]string{
		`[]`: "alias 2 is not a JSON object", `{"name": "a", "vendor_id": "1"}`: `alias 2 cannot have vendor_id "1"`,
		`{"name": "gpu"}`: "must have the same device_type",
	} {
		_, err := derive("pci_passthrough:alias=gpu:1", gpuAlias, line)
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzDerive(f *testing.F) {
	f.Add("hw:cpu_policy=mixed hw:cpu_realtime=1 hw:cpu_realtime_mask=^0 hw:numa_nodes=2 hw:mem_page_size=any")
	f.Add("hw:numa_nodes=1 hw_numa_cpus.0=0-3 hw_numa_mem.0=4096 pci_passthrough:alias=gpu:0")
	f.Fuzz(func(t *testing.T, settings string) {
		if want, err := derive(settings, gpuAlias); err == nil && want != nil && want.Cells != nil {
			require.Equal(t, 4, want.SharedCPUs()+want.DedicatedCPUs())
			h := newHost(4, 4)
			if use, fits := Fit(h, want, nil, Options{}); fits {
				require.Len(t, use.Cells, len(want.Cells))
			}
		}
	})
}
