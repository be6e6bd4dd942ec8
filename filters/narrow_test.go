package filters

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

// Every filter's set-at-a-time path must keep just the hosts that Passes does,
// from any starting set, also after hosts were replaced, removed and claimed on.
func TestNarrowAgreesWithPasses(t *testing.T) {

	// divided tells, for each filter that narrows, whether it ever kept some hosts and not others.
	divided := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		d := dice{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		s := d.snapshot(rapid.IntRange(1, 200).Draw(t, "hosts"))
		for range 5 {
			req, options, among := d.request(s), d.options(), d.subset(s)
			for _, definition := range Builtin() {
				check, err := prepare(t, definition.Name, options, req, s)
				narrower, narrows := check.(Narrower)
				if err != nil || !narrows {
					continue
				}
				want := passing(s, among, check)
				require.Equal(t, want, narrowed(s, among, narrower), definition.Name)
				divided[definition.Name] = divided[definition.Name] || 0 < len(want) && len(want) < among.Len()
				for index := range among.All() {
					if h := s.At(index); !check.Passes(h) {
						require.NotEmpty(t, check.Reason(h), definition.Name)
					}
				}
			}
		}
	})
	for _, definition := range Builtin() {
		assert.Equal(t, !slices.Contains(hostByHost, definition.Name), divided[definition.Name],
			"%s was put to the test", definition.Name)
	}
}

// hostByHost lists the filters that have no Narrow.
var hostByHost = []string{
	Capacity, "AllHostsFilter", "JsonFilter", "MetricsFilter", "NUMATopologyFilter", "PciPassthroughFilter",
	"SimpleCIDRAffinityFilter", Headroom,
}

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some picks a value for each of a few of the keys.
func (d dice) some(choices map[string][]string) texts {
	picked := texts{}
	keys := slices.Sorted(maps.Keys(choices))
	for range d.IntN(4) {
		key := oneOf(d, keys...)
		picked[key] = oneOf(d, choices[key]...)
	}
	return picked
}

func (d dice) resource() hoststate.Resource {
	return hoststate.Resource{
		Total: d.Int64N(9), Reserved: d.Int64N(2), Used: d.Int64N(9), AllocationRatio: oneOf(d, 0, 1, 1.5),
		MaxUnit: oneOf[int64](d, 0, 0, 2),
	}
}

func hostName(i int) string { return fmt.Sprint("node", i) }

func (d dice) host(i int) host {
	h := host{
		Name: hostName(i), Enabled: d.IntN(4) > 0, Up: d.IntN(4) > 0,
		VCPUs: d.resource(), MemoryMB: d.resource(), DiskGB: d.resource(),
		Resources:      map[string]hoststate.Resource{"CUSTOM_FPGA": d.resource()},
		Traits:         oneOf(d, nil, []string{"A"}, []string{"A", "B"}, []string{"B", "A", "COMPUTE_IMAGE_TYPE_RAW"}),
		HypervisorType: oneOf(d, "", "QEMU"), HypervisorVersion: oneOf[int64](d, 0, 6002000, 7002000),
		CPUInfo:            oneOf(d, nil, map[string]any{"vendor": "AMD"}),
		SupportedInstances: [][3]string{{oneOf(d, "x86_64", "aarch64"), "kvm", "hvm"}},
		NumIOOps:           d.Int64N(4),
	}
	for k := range d.IntN(4) {
		h.Instances = append(h.Instances, fmt.Sprint(h.Name, "-", k))
	}
	return h
}

var (
	someMetadata = map[string][]string{
		"availability_zone": {"a", "b"}, "tier": {"gold", "gold, silver"}, "filter_tenant_id": {"p", "q"},
		"instance_type":   {"small", "large"},
		"hw_architecture": {"x86_64"}, "trait:A": {"required"},
		"max_io_ops_per_host": {"1", "3", "2.5", "many"}, "max_instances_per_host": {"1", "2", "3.0", "-1"},
	}
	someSpecs = map[string][]string{
		"trait:A": {"required", "forbidden"}, "trait:B": {"required"},
		"free_ram_mb":   {">= 2", "<= 0", "== 1", "!= 1", "3", ">= inf", "<= -inf", "<= inf", "== nan"},
		"vcpus_total":   {"= 4"},
		"num_instances": {"<= 1", "<or> 0 <or> 3"}, "hypervisor_type": {"QEMU"}, "hypervisor_version": {">= 7000000"},
		"capabilities:cpu_info:vendor": {"AMD"}, "capabilities:service:disabled": {"False"}, "host": {"<in> 1"},
		"tier": {"gold", "s!= gold"},
	}
	someProperties = map[string][]string{
		"hw_architecture": {"x86_64", "aarch64"}, "img_hv_type": {"kvm"}, "img_hv_requested_version": {">=7.0"},
	}
)

func (d dice) snapshot(size int) *hoststate.Snapshot {
	cloud := &hoststate.Cloud{Aggregates: make([]hoststate.Aggregate, 3)}
	for i := range cloud.Aggregates {
		cloud.Aggregates[i].Metadata = d.some(someMetadata)
	}
	for i := range size {
		cloud.Hosts = append(cloud.Hosts, d.host(i))
		for range d.IntN(3) {
			aggregate := &cloud.Aggregates[d.IntN(3)]
			aggregate.Hosts = slices.Compact(append(aggregate.Hosts, hostName(i)))
		}
	}
	e := hoststate.NewEditor(cloud, hoststate.Settings{DefaultZone: "nova"})
	for range d.IntN(10) {
		e.Remove(hostName(d.IntN(size)))
		e.Put(hoststate.HostUpdate{Host: d.host(d.IntN(size + 5))})
	}
	for h := range e.Hosts() {
		if d.IntN(8) == 0 {
			e.Take(h, hoststate.Usage{
				InstanceID: h.Name + "-3", Resources: map[string]int64{"VCPU": 1, "MEMORY_MB": 2}, IOOps: 1,
			})
		}
	}
	return &e.Snapshot
}

func (d dice) subset(s *hoststate.Snapshot) *hoststate.Set {
	var set hoststate.Set
	share := oneOf(d, 0.05, 0.5, 1)
	for index := range s.All().All() {
		if d.Float64() < share {
			set.Add(index)
		}
	}
	return &set
}

func (d dice) options() Options {
	return Options{
		VolumeAffinityEarlyExit: true, MaxIOOpsPerHost: d.IntN(4), MaxInstancesPerHost: d.IntN(4),
		IsolatedHosts: []string{"node0", "node70"}, IsolatedImages: oneOf(d, nil, []string{"image"}),
		RestrictIsolatedHosts: d.IntN(2) == 0,
	}
}

func (d dice) request(s *hoststate.Snapshot) *request {
	hosts := slices.Collect(s.Hosts())
	anyHost := func() *host { return oneOf(d, hosts...) }
	member := anyHost()
	volume := &hoststate.Volume{
		Host: anyHost().Name + "@lvm#p", Replicas: []string{anyHost().Name}, Zone: oneOf(d, "a", "nova"),
	}
	return &request{
		Flavor:    hoststate.Flavor{Name: "small", ExtraSpecs: d.some(someSpecs)},
		Image:     hoststate.Image{ID: "image", DiskFormat: "raw", Properties: d.some(someProperties)},
		ProjectID: "p",
		Hints: hoststate.Hints{
			hintSameHost: {anyHost().Name + "-0", anyHost().Name + "-3"}, hintDifferentHost: {anyHost().Name + "-0"},
		},
		AvailabilityZone: oneOf(d, "a", "nova"),
		Resources: map[string]int64{
			"VCPU": d.Int64N(4), "MEMORY_MB": d.Int64N(4), "DISK_GB": d.Int64N(4), oneOf(d, "VCPU", "CUSTOM_FPGA"): 1,
		},
		Volumes: []hoststate.VolumeRequest{{Existing: volume, Locality: hoststate.StrictLocal}},
		Group: &hoststate.Group{
			Policy: oneOf(d, hoststate.Affinity, hoststate.AntiAffinity), MaxServersPerHost: d.IntN(3),
		},
		GroupHosts: map[int]int{member.Index: 1, anyHost().Index: 2},
		Move:       d.IntN(2) == 0,
		InstanceID: member.Name + "-0",
	}
}
