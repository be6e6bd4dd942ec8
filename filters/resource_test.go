package filters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func TestResourceFilters(t *testing.T) {
	asking := func(class string, amount int64) request { return request{Resources: map[string]int64{class: amount}} }
	cloud := hoststate.Cloud{Hosts: []host{
		{
			Name: "config-ratio", MemoryMB: hoststate.Resource{Total: 4096, Reserved: 1024, Used: 2560},
			VCPUs: hoststate.Resource{Total: 8, Used: 7},
		},
		{
			Name: "own-ratio", MemoryMB: hoststate.Resource{Total: 4096, Used: 3584, AllocationRatio: 1},
			DiskGB: hoststate.Resource{Total: 100, MaxUnit: 40},
		},
		{
			Name: "small", MemoryMB: hoststate.Resource{Total: 1024, AllocationRatio: 16},
			DiskGB: hoststate.Resource{Total: 10, Used: 15},
		},
	}}
	run(t, "RamFilter", cloud, map[string]scenario{
		"nothing asked": {req: asking("VCPU", 1)},
		"fits all":      {req: asking("MEMORY_MB", 512), pass: []string{"config-ratio", "own-ratio", "small"}},
		"exact fit": {req: asking("MEMORY_MB", 2048), pass: []string{"config-ratio"}, reasons: texts{
			"own-ratio": "needs 2048 MB, has 512 MB usable (3584 used of a limit of 4096 at ratio 1)",
			"small":     "needs 2048 MB, has 1024 MB at most for one instance",
		}},
		"one too many": {req: asking("MEMORY_MB", 2049), pass: nobody},
	})
	run(t, "CoreFilter", cloud, map[string]scenario{
		"last core":    {req: asking("VCPU", 1), pass: []string{"config-ratio"}},
		"one too many": {req: asking("VCPU", 2), pass: nobody},
	})
	run(t, "DiskFilter", cloud, map[string]scenario{
		"boot from volume": {req: asking("DISK_GB", 0)},
		"largest unit": {req: asking("DISK_GB", 40), pass: []string{"own-ratio"}, reasons: texts{
			"small": "needs 40 GB of disk, has 0 GB of disk usable (15 used of a limit of 10 at ratio 1)",
		}},
		"past the largest unit": {req: asking("DISK_GB", 41), pass: nobody},
	})

	s, req := snapshot(&cloud), asking("MEMORY_MB", 2048)
	check, err := prepare(t, "RamFilter", Options{}, &req, s)
	require.NoError(t, err)
	amount, unit := check.(Measurer).Lacks(s.Host("own-ratio"))
	assert.Equal(t, []any{1536.0, "MB"}, []any{amount, unit})
}
