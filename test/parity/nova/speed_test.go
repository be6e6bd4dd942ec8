//go:build parity

package nova

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/parity"
)

// speedConf is Nova's default chain, and its weighers that Zed has.
const speedConf = `[DEFAULT]
my_ip = 127.0.0.1
service_down_time = 3600
[filter_scheduler]
enabled_filters = AvailabilityZoneFilter,ComputeFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,
  ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter
weight_classes = nova.scheduler.weights.ram.RAMWeigher,
  nova.scheduler.weights.cpu.CPUWeigher,
  nova.scheduler.weights.disk.DiskWeigher,
  nova.scheduler.weights.io_ops.IoOpsWeigher,
  nova.scheduler.weights.compute.BuildFailureWeigher,
  nova.scheduler.weights.affinity.ServerGroupSoftAffinityWeigher,
  nova.scheduler.weights.affinity.ServerGroupSoftAntiAffinityWeigher
`

const speedRequests, hardwareKinds = 20, 100

// largeCloud has ordinary requests, and groups of ordinary size.
func (g *generator) largeCloud(b *testing.B, size int) cloud {
	var hosts, groups []object
	for i := range size {
		hosts = append(hosts, g.host(i))
		for _, key := range []string{"cpu_info", "hypervisor_type", "hypervisor_version", "supported_instances"} {
			hosts[i][key] = hosts[g.IntN(min(i+1, hardwareKinds))][key]
		}
	}
	plugins := slices.Sorted(maps.Keys(policies))
	for _, plugin := range plugins {
		g.groups[plugin] = g.uuid()
		groups = append(groups, object{
			"id": g.groups[plugin], "policy": policies[plugin], "members": g.part(20/float64(len(g.instances)), g.instances),
		})
	}
	c := cloud{Conf: filepath.Join(b.TempDir(), "nova.conf"),
		Inventory: object{"hosts": hosts, "server_groups": groups, "aggregates": []object{
			{"name": "north", "hosts": g.part(0.5, g.hosts), "metadata": object{"availability_zone": "north"}},
			{"name": "packed", "hosts": g.part(0.3, g.hosts), "metadata": object{"ram_weight_multiplier": "-1"}},
		}}}
	require.NoError(b, os.WriteFile(c.Conf, []byte(speedConf), 0o600))
	for range speedRequests {
		request := g.request()
		request["explain"], request["scheduler_hints"] = false, object{}
		if g.IntN(2) == 0 {
			request["scheduler_hints"] = object{"group": []string{g.groups[oneOf(g, plugins...)]}}
		}
		request["flavor"] = object{
			"name": "m1", "vcpus": oneOf(g, 1, 4), "memory_mb": oneOf(g, 512, 4096), "root_gb": oneOf(g, 10, 40),
			"extra_specs": oneOf(g, object{}, object{}, object{"capabilities:cpu_info:model": "EPYC"}),
		}
		request["image"] = object{
			"id": images[0], "properties": oneOf(g, object{}, object{}, object{"hw_architecture": "x86_64"}),
		}
		c.Requests = append(c.Requests, request)
	}
	return c
}

// BenchmarkAgainstNova times Nova's filtering and weighing alone, and Berth's
// whole HTTP answer to the same requests: on a quiet cloud, and with a claim
// landing before each request and no flavor asked for twice.
func BenchmarkAgainstNova(b *testing.B) {
	for _, size := range []int{10_000, 60_000} {
		b.Run(fmt.Sprint(size, " hosts"), func(b *testing.B) {
			c := newGenerator(rand.New(rand.NewPCG(1, 0)), vocabularyOf(zed)).largeCloud(b, size)
			var nova float64
			for _, seconds := range askNova[float64](b, []cloud{c}, "--time")[0] {
				nova += seconds * 1000 / speedRequests
			}
			client := parity.Serve(b, c.Inventory, "--config", c.Conf).Client()
			var quiet, busy time.Duration
			for n := 0; b.Loop(); n++ {
				quiet += timed(b, client, c.Requests[n%speedRequests])
			}
			for n := range b.N {
				client.Must(b, http.MethodPost, "/v1/schedule", object{"flavor": object{"vcpus": 1, "memory_mb": 256}}, nil)
				request := maps.Clone(c.Requests[n%speedRequests])
				flavor := maps.Clone(request["flavor"].(object))
				flavor["name"], flavor["memory_mb"] = fmt.Sprint("f", n), flavor["memory_mb"].(int)+n/speedRequests+1
				request["flavor"] = flavor
				busy += timed(b, client, request)
			}
			mean := func(total time.Duration) float64 { return total.Seconds() * 1000 / float64(b.N) }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(nova, "nova-ms")
			b.ReportMetric(mean(quiet), "quiet-ms")
			b.ReportMetric(mean(busy), "busy-ms")
			b.ReportMetric(nova/mean(quiet), "ratio")
		})
	}
}

func timed(b *testing.B, client berthtest.Client, request object) time.Duration {
	body, err := json.Marshal(request)
	require.NoError(b, err)
	began := time.Now()
	response := client.Call(b, http.MethodPost, "/v1/schedule", string(body))
	took := time.Since(began)
	require.Contains(b, []int{http.StatusOK, http.StatusConflict}, response.Status, "%s", response)
	return took
}
