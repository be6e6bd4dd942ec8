//go:build parity

package nova

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator draws an inventory, then a nova.conf, then requests that suit both.
type generator struct {
	*rand.Rand
	words vocabulary
	// isolated has the features whose traits aggregates demand.
	isolated         []feature
	zonesByPlacement bool
	hosts, instances []string
	groups           map[string]string // by the plugin that enforces the group
	enabled          []string
}

func newGenerator(r *rand.Rand, words vocabulary) *generator {
	return &generator{Rand: r, words: words, groups: map[string]string{}}
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// part keeps each item with a chance, in a new order.
func (g *generator) part(chance float64, items []string) []string {
	kept := slices.DeleteFunc(append([]string{}, items...), func(string) bool { return g.Float64() >= chance })
	g.Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
	return kept
}

// entries draws up to n keys, and one of the values of each.
func (g *generator) entries(n int, from map[string]string) map[string]string {
	drawn := map[string]string{}
	keys := slices.Sorted(maps.Keys(from))
	for range g.IntN(n + 1) {
		key := oneOf(g, keys...)
		drawn[key] = oneOf(g, strings.Split(from[key], "|")...)
	}
	return drawn
}

func (g *generator) uuid() string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", g.Uint32(), g.Uint64()>>16)
}

func (g *generator) resource(unit int) object {
	total := unit * oneOf(g, 8, 16, 64)
	return object{
		"total": total, "reserved": unit * g.IntN(2), "used": unit * g.IntN(total/unit*5/4),
		"allocation_ratio": oneOf(g, 1, 1.5, 16),
	}
}

func (g *generator) host(i int) object {
	instances := []string{}
	for range g.IntN(6) {
		instances = append(instances, g.uuid())
	}
	metrics := object{}
	for _, name := range g.part(0.85, []string{"cpu.user.time", "cpu.frequency"}) {
		metrics[name] = g.IntN(100)
	}
	kinds := [][]string{}
	for range oneOf(g, 0, 1, 2, 3, 3) {
		kinds = append(kinds, []string{
			oneOf(g, "x86_64", "x86_64", "i686", "aarch64"), oneOf(g, "kvm", "qemu", "xen"), oneOf(g, "hvm", "hvm", "xen"),
		})
	}
	name := fmt.Sprint("compute-", i)
	g.hosts, g.instances = append(g.hosts, name), append(g.instances, instances...)
	return object{
		"name": name, "provider_id": g.uuid(), "host_ip": fmt.Sprintf("10.0.%d.%d", g.IntN(3), 1+g.IntN(250)),
		"enabled": g.IntN(12) > 0, "up": g.IntN(12) > 0,
		"vcpus": g.resource(1), "memory_mb": g.resource(1024), "disk_gb": g.resource(10),
		"instances": instances, "num_io_ops": g.IntN(5), "failed_builds": oneOf(g, 0, 0, 1, 2), "metrics": metrics,
		"hypervisor_type": oneOf(g, "QEMU", "QEMU", "Xen"), "hypervisor_version": oneOf(g, 4011, 6002000, 8000001),
		"supported_instances": kinds,
		"cpu_info": object{
			"model": oneOf(g, "EPYC", "Skylake"), "features": g.part(0.6, []string{"avx", "avx2", "pdpe1gb"}),
			"topology": object{"threads": 1 + g.IntN(2)}, "maxphysaddr": object{"bits": oneOf(g, 39, 46, 52)},
		},
	}
}

func (g *generator) inventory() object {
	var hosts, aggregates, groups []object
	for i := range 10 + g.IntN(80) {
		hosts = append(hosts, g.host(i))
	}
	for i := range 8 {
		aggregates = append(aggregates, object{
			"name": fmt.Sprint("set-", i), "hosts": g.part(0.3, g.hosts), "metadata": g.entries(6, g.words.metadata),
		})
	}
	for i := range 3 {
		g.isolated = append(g.isolated, oneOf(g, g.words.features...))
		demand := object{"trait:" + g.isolated[i].trait: "required"}
		aggregates = append(aggregates, object{
			"name": fmt.Sprint("isolated-", i), "hosts": g.part(0.15, g.hosts), "metadata": demand,
		})
	}
	north := g.part(0.5, g.hosts)
	aggregates = append(aggregates, object{
		"name": "north", "hosts": north, "metadata": object{"availability_zone": "north"},
	})
	if g.IntN(3) == 0 { // The default zone, as an aggregate.
		rest := slices.DeleteFunc(g.part(0.5, g.hosts), func(host string) bool { return slices.Contains(north, host) })
		aggregates = append(aggregates, object{
			"name": "rest", "hosts": rest, "metadata": object{"availability_zone": "nova"},
		})
	}
	for _, plugin := range slices.Sorted(maps.Keys(policies)) {
		g.groups[plugin] = g.uuid()
		group := object{
			"id": g.groups[plugin], "policy": policies[plugin], "members": g.part(oneOf(g, 0, 0.1, 0.1, 0.5), g.instances),
		}
		if policies[plugin] == "anti-affinity" {
			group["rules"] = object{"max_server_per_host": 1 + g.IntN(2)}
		}
		groups = append(groups, group)
	}
	return object{"hosts": hosts, "aggregates": aggregates, "server_groups": groups}
}

// conf starts the nth cloud's chain with the nth filter, so that each sees all hosts in some cloud.
func (g *generator) conf(nth int) string {
	known := g.words.filters
	filters := append([]string{known[nth%len(known)]}, g.part(0.2, append([]string{"AllHostsFilter"}, known...))...)
	// Of Placement's work, only the choice of aggregates is in Nova's code.
	required := ""
	if g.zonesByPlacement = !slices.Contains(filters, "AvailabilityZoneFilter"); g.zonesByPlacement {
		required = "AvailabilityZoneFilter"
	}
	weighers := append(g.part(0.7, slices.Sorted(maps.Keys(g.words.weighers))), "RAMWeigher")
	g.enabled = slices.Concat(filters, weighers)
	for i, name := range weighers {
		weighers[i] = "nova.scheduler.weights." + g.words.weighers[name] + "." + name
	}
	lines := []string{
		"[DEFAULT]", "my_ip = 127.0.0.1", "service_down_time = 3600",
		"[metrics]", "weight_setting = cpu.user.time=-1.0, cpu.frequency=" + oneOf(g, "0", "0.25"),
		fmt.Sprint("required = ", slices.Contains(filters, "MetricsFilter")),
		"weight_multiplier = " + oneOf(g, "1", "-2", "0"),
		"[scheduler]",
		fmt.Sprint("enable_isolated_aggregate_filtering = ", g.IntN(3) > 0),
		fmt.Sprint("limit_tenants_to_placement_aggregate = ", g.IntN(4) == 0),
		"[filter_scheduler]",
		"required_filters = " + required,
		"enabled_filters = " + strings.Join(filters, ","), "weight_classes = " + strings.Join(weighers, ","),
		"isolated_hosts = " + strings.Join(g.part(0.3, g.hosts), ","), "isolated_images = " + oneOf(g, "", images[0]),
		fmt.Sprint("max_instances_per_host = ", 3+g.IntN(3)), fmt.Sprint("max_io_ops_per_host = ", 2+g.IntN(3)),
	}
	for key, value := range g.entries(6, g.words.options) {
		lines = append(lines, key+" = "+value)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (g *generator) query(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		return oneOf(g, comparisons...)
	}
	terms := []string{oneOf(g, `"and"`, `"or"`, `"not"`, `"="`, `"in"`)}
	for range oneOf(g, 0, 1, 2, 2, 3) {
		terms = append(terms, g.query(depth-1))
	}
	return "[" + strings.Join(terms, ", ") + "]"
}

func (g *generator) hints() map[string][]string {
	hints := map[string][]string{
		"same_host":          {oneOf(g, g.instances...), oneOf(g, g.instances...), g.uuid()},
		"different_host":     {oneOf(g, g.instances...)},
		"build_near_host_ip": {fmt.Sprintf("10.0.%d.%d", g.IntN(3), g.IntN(256))},
		"cidr":               {oneOf(g, "/23", "/25", "/255.255.255.128", "/0")},
		"query":              {g.query(2)},
	}
	for _, key := range g.part(0.6, slices.Sorted(maps.Keys(hints))) {
		delete(hints, key)
	}
	// Nova's API refuses a group that nothing enforces.
	if plugin := oneOf(g, slices.Sorted(maps.Keys(policies))...); slices.Contains(g.enabled, plugin) {
		hints["group"] = []string{g.groups[plugin]}
	}
	return hints
}

func (g *generator) request() object {
	specs, properties := g.entries(2, g.words.extraSpecs), g.entries(3, g.words.imageProperties)
	if g.isolated != nil && g.IntN(3) > 0 {
		asked := oneOf(g, g.isolated...)
		maps.Copy(specs, asked.specs)
		maps.Copy(properties, asked.properties)
	}
	return object{
		"flavor":            object{"name": oneOf(g, "m1", "m2"), "vcpus": 1, "memory_mb": 512, "extra_specs": specs},
		"image":             object{"id": oneOf(g, images...), "properties": properties},
		"project_id":        oneOf(g, "red", "green", "blue"),
		"availability_zone": oneOf(g, "", "", "north", "nova"),
		"scheduler_hints":   g.hints(),
		"dry_run":           true,
		"explain":           true,
	}
}
