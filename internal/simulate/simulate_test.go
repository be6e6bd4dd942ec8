package simulate

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/simulate/synthetic"
	"github.com/berth/berth/internal/simulate/trace"
)

const twoHosts = `
hosts:
  - {name: a, vcpus: {total: 4, allocation_ratio: 1}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
  - {name: b, vcpus: {total: 4, allocation_ratio: 1}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
  - {name: off, enabled: false, vcpus: {total: 1, used: 1}, memory_mb: {total: 512}, disk_gb: {total: 1}}
pools: [{name: "b@lvm#1", total_capacity_gb: 100, free_capacity_gb: 100}]
volumes: [{id: v, host: "a@lvm#1", size_gb: 10}]
`

const header = "arrival_s,vcpus,ram_mib,life_min_s,life_max_s,volume_gb,volume_id,locality\n"

// newSimulation takes the policies by their names in etc/policies, and "default".
func newSimulation(t testing.TB, cloud, requests string, policies ...string) *Simulation {
	t.Helper()
	var s Simulation
	var err error
	s.Cloud, err = inventory.Parse("cloud", []byte(cloud))
	require.NoError(t, err)
	s.Trace, err = trace.Read("t.csv", strings.NewReader(requests))
	require.NoError(t, err)
	for _, name := range policies {
		cfg := config.Default()
		if name != "default" {
			cfg, _, err = config.Load([]string{"../../etc/policies/" + name + ".yaml"}, nil)
			require.NoError(t, err)
		}
		chain, warnings, err := policy.Build(cfg, nil, nil)
		require.NoError(t, err)
		require.Empty(t, warnings)
		s.Policies = append(s.Policies, Policy{name, chain, policy.Settings(cfg)})
	}
	return &s
}

func mustRun(t testing.TB, s *Simulation) *Report {
	t.Helper()
	report, err := s.Run(t.Context())
	require.NoError(t, err)
	return report
}

func TestSpreadingRefusesWhatPackingPlaces(t *testing.T) {
	s := newSimulation(t, twoHosts, header+"0,1,1024,,,,,\n0,1,1024,,,,,\n1,4,4096,,,,,\n", "default", "stacking", "packing")
	report := mustRun(t, s)
	assert.Equal(t, []int{3, 2, 1}, []int{report.Requests, report.Placed, report.Refused})
	assert.Equal(t, []Row{
		{"Requests", []string{"3", "3", "3"}},
		{"Placed", []string{"2", "3", "3"}},
		{"Refused", []string{"1", "0", "0"}},
		{"  by CoreFilter", []string{"1", "0", "0"}},
		{"Refused vCPUs", []string{"4", "0", "0"}},
		{"Refused RAM, GiB", []string{"4", "0", "0"}},
		{"First refusal", []string{"0d 00:00:01", "-", "-"}},
		{"  CPU in use", []string{"25.0%", "-", "-"}},
		{"  RAM in use", []string{"12.5%", "-", "-"}},
		{"  Pools in use", []string{"0.0%", "-", "-"}},
		{"vCPUs placed, peak", []string{"2", "6", "6"}},
		{"RAM placed, peak GiB", []string{"2", "6", "6"}},
		{"Hosts in use, mean", []string{"2.0", "1.5", "1.5"}},
		{"Hosts in use, peak", []string{"2", "2", "2"}},
		{"Stranded vCPUs, mean", []string{"4", "1", "1"}},
		{"Stranded RAM, mean GiB", []string{"12", "9", "9"}},
	}, report.Table())
	assert.Equal(t, 4, report.Runs[0].FirstRefusal.Line)
	done, total := s.Progress()
	assert.Equal(t, []int64{9, 9}, []int64{done, total})
}

func TestDeparturesComeBeforeArrivals(t *testing.T) {
	run := mustRun(t, newSimulation(t, twoHosts, header+`0,4,1024,0,,,,
0,4,1024,400,800,,,
599,4,1024,0,0,,,
600,4,1024,0,0,,,
899,4,1024,0,0,,,
900,4,1024,0,0,,,
9000,4,1024,0,0,,,
9000,3,1024,0,0,,,
`, "default")).Runs[0]
	assert.Equal(t, 5, run.Placed)
	assert.EqualValues(t, 4+4+3, run.RefusedVCPUs)
	assert.EqualValues(t, 599, run.FirstRefusal.At)
	assert.Equal(t, 1, run.Timeline[len(run.Timeline)/2].HostsInUse)
	assert.Equal(t, 2, run.PeakHostsInUse)
	assert.Equal(t, []int64{8, 2048}, []int64{run.PeakVCPUs, run.PeakMemoryMB})
}

func TestANewVolumeHoldsItsPoolUntilItsInstanceLeaves(t *testing.T) {
	run := mustRun(t, newSimulation(t, twoHosts, header+`0,1,1024,300,300,80,,strict-local
0,1,1024,300,300,80,,strict-local
0,1,1024,300,300,80,,best-effort
0,1,1024,300,300,,v,strict-local
300,1,1024,300,300,80,,strict-local
`, "default")).Runs[0]
	assert.Equal(t, map[string]int{"CapacityFilter": 1}, run.RefusedBy)
	assert.InDelta(t, 0.8, *run.FirstRefusal.Pools, 1e-9)
	assert.Equal(t, []int{3, 4}, []int{run.Local, run.WithVolumes})
}

func TestARunEndsOnABadRequestOrWithItsContext(t *testing.T) {
	s := newSimulation(t, twoHosts, header+"0,1,1024,,,,,\n0,1,1024,,,,absent,\n", "default")
	_, err := s.Run(t.Context())
	require.EqualError(t, err, "t.csv:3: volumes[0]: volume absent does not exist")
	assert.Equal(t, scheduler.BadRequest, scheduler.CodeOf(err))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.Run(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func generated(t testing.TB, hosts, requests, volumePercent int) (cloud, csv string) {
	var inventoryText, traceText strings.Builder
	shape := synthetic.Shape{VCPUs: 48, MemoryGB: 128, DiskGB: 1000, PoolGB: 2000, CPURatio: 1}
	require.NoError(t, inventory.Write(&inventoryText, synthetic.Uniform(hosts, shape)))
	require.NoError(t, trace.Generate(&traceText, trace.Spec{Seed: 1, Requests: requests, VolumePercent: volumePercent}))
	return inventoryText.String(), traceText.String()
}

func TestRunsAreRepeatableAndLeaveTheCloudAlone(t *testing.T) {
	cloud, requests := generated(t, 6, 2000, 30)
	s := newSimulation(t, cloud, requests, "default", "packing")
	report := mustRun(t, s)
	assert.Equal(t, report, mustRun(t, s))
	for _, run := range report.Runs {
		assert.Positive(t, run.Refused)
		assert.Equal(t, 2000, run.Placed+run.Refused)
		for _, sample := range run.Timeline {
			require.LessOrEqual(t, max(sample.CPU, sample.Memory, *sample.Pools), 1.0)
		}
	}
}

func TestThePageKeepsNamesAsTextAndDrawsEveryRun(t *testing.T) {
	const markup = `<script src="x">`
	cloud := strings.NewReplacer("name: a", "name: '"+markup+"'", "name: b", "name: '"+markup+"2'").Replace(twoHosts)
	s := newSimulation(t, cloud, header+"0,1,1024,,,,,\n3600,5,1024,,,,,\n", "default", "packing")
	s.Trace.Name, s.Policies[1].Name = markup, markup
	var page bytes.Buffer
	require.NoError(t, mustRun(t, s).WriteHTML(&page))
	for _, unwanted := range []string{"<script", "NaN", "Inf", "ZgotmplZ", "Placed beside"} {
		assert.NotContains(t, page.String(), unwanted)
	}
	assert.Contains(t, page.String(), "(&lt;script src=&#34;x&#34;&gt;")
	refusals, _, _ := strings.Cut(page.String(), "</figure>")
	assert.Equal(t, 2, strings.Count(refusals, `-0.0 440.0,-180.0 "/>`), "both lines jump to the top at the last request")
}

// BenchmarkReplay replays the file that BERTH_TEST_TRACE names, or else a
// synthetic trace as long as the one in docs/simulation.md, on 1,000 hosts.
func BenchmarkReplay(b *testing.B) {
	cloud, requests := generated(b, 1000, 259_159, 0)
	if path := os.Getenv("BERTH_TEST_TRACE"); path != "" {
		data, err := os.ReadFile(path)
		require.NoError(b, err)
		requests = string(data)
	}
	for _, name := range []string{"default", "packing"} {
		b.Run(name, func(b *testing.B) {
			s := newSimulation(b, cloud, requests, name)
			for b.Loop() {
				mustRun(b, s)
			}
		})
	}
}
