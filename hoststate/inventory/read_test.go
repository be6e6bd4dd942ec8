package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/hoststate"
)

const totals = "vcpus: {total: 1}, memory_mb: {total: 1}, disk_gb: {total: 1}"

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func fullText(t testing.TB) string { return readFile(t, "testdata/full.yaml") }

func mustParse(t require.TestingT, name, text string) *Inventory {
	inv, err := Parse(name, []byte(text))
	require.NoError(t, err)
	return inv
}

func TestValuesAndDefaults(t *testing.T) {
	inv, err := Load("testdata/full.yaml")
	require.NoError(t, err)
	first := inv.Cloud.Hosts[0]
	assert.False(t, first.Enabled || first.Up)
	assert.Equal(t, hoststate.Resource{Total: 32, Used: 4, Reserved: 2, AllocationRatio: 1.5, MaxUnit: 16}, first.VCPUs)
	assert.Equal(t, map[string]any{"arch": "x86_64", "smt": true, "topology": map[string]any{"cores": 16.0}}, first.CPUInfo)
	assert.Equal(t, map[string]float64{"cpu.percent": 0.25}, first.Metrics)
	assert.Equal(t, map[string]int64{"os_distro=debian": 2}, first.ImageProperties)
	assert.Equal(t, "raw", inv.Images[0].DiskFormat)
	assert.Equal(t, hoststate.Host{
		Name: "010", Enabled: true, Up: true, Instances: []string{"i2"},
		VCPUs: hoststate.Resource{Total: 8}, MemoryMB: hoststate.Resource{Total: 131072},
	}, inv.Cloud.Hosts[1])
	assert.Equal(t, map[string]string{"availability_zone": "a", "ssd": "True", "ratio": "1.0"}, inv.Cloud.Aggregates[0].Metadata)
	assert.Equal(t, 2, inv.Cloud.Groups[0].MaxServersPerHost)
	assert.Equal(t, hoststate.Volume{ID: "v2", AttachedTo: []string{"i1"}}, inv.Volumes[1])
}

func TestTopology(t *testing.T) {
	cloud, cpus := mustParse(t, "a.yaml", fullText(t)).Cloud, hoststate.CPUSet{}.With
	assert.Equal(t, &hoststate.Topology{
		Cells: []hoststate.NUMACell{{
			ID: 2, Socket: 1, MemoryMB: 65536, MemoryUsedMB: 4096, Shared: cpus(0, 1, 3), SharedUsed: 4,
			Dedicated: cpus(4, 5, 64), Pinned: cpus(4), Siblings: [][]int{{4, 64}, {5}},
			Pages:    []hoststate.Pages{{SizeKB: 2048, Total: 100, Used: 2, Reserved: 1}},
			Networks: hoststate.Networks{Physnets: []string{"public"}, Tunneled: true},
		}, {ID: 1, Socket: hoststate.NoID}},
		Pools: []hoststate.PCIPool{
			{Cell: 2, Count: 2, Tags: map[string]string{"vendor_id": "8086", "product_id": "0100"}}, {Cell: hoststate.NoID},
		},
	}, cloud.Hosts[0].Topology)
	assert.NotContains(t, cloud.Unknown, hoststate.FactTopology)

	plain := mustParse(t, "a.yaml", "hosts: [{name: a, "+totals+"}]")
	assert.Contains(t, plain.Cloud.Unknown, hoststate.FactTopology)
	assert.NotContains(t, written(t, &plain.Contents), "unknown_facts")
}

func TestCatalog(t *testing.T) {
	inv, ctx := mustParse(t, "a.yaml", fullText(t)), t.Context()
	found := func(thing any, err error) any {
		require.NoError(t, err)
		return thing
	}
	assert.Same(t, &inv.Volumes[0], found(inv.Volume(ctx, "v1")))
	assert.Same(t, &inv.Cloud.Groups[0], found(inv.Group(ctx, "g1")))
	assert.Same(t, &inv.Flavors[0], found(inv.Flavor(ctx, "small")))
	assert.Same(t, &inv.Images[0], found(inv.Image(ctx, "debian")))
	for _, name := range []string{"", "thick", "t1"} {
		assert.Same(t, &inv.VolumeTypes[0], found(inv.VolumeType(ctx, name)))
	}
	_, err := inv.Volume(ctx, "v3")
	assert.ErrorIs(t, err, hoststate.ErrNotFound)
}

func TestPoolsInCindersForms(t *testing.T) {
	const thin = "free_capacity_gb: 91, thin_provisioning_support: True, "
	for fields, room := range map[string]string{
		"free_capacity_gb: 7.01":                                                "7.01 GB",
		"free_capacity_gb: Infinite":                                            "infinite",
		"free_capacity_gb: unknown":                                             "unknown",
		"free_capacity_gb: null":                                                "not reported",
		"free_capacity_gb: 100, allocated_capacity_gb: 30":                      "70 GB",
		thin + "provisioned_capacity_gb: 0, allocated_capacity_gb: 9":           "2000 GB",
		thin + "max_over_subscription_ratio: '2.0'":                             "200 GB",
		thin + "max_over_subscription_ratio: auto, provisioned_capacity_gb: 50": "550 GB",
	} {
		inv := mustParse(t, "a.yaml", "hosts: []\npools: [{name: p, total_capacity_gb: 100, "+fields+"}]")
		assert.Equal(t, room, inv.Cloud.Pools[0].Room(false).String(), fields)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	want := mustParse(t, "a.yaml", fullText(t))
	asJSON := written(t, &want.Contents)
	for name, text := range map[string]string{"a.yaml": fullText(t), "a.json": asJSON, "no-extension": asJSON} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for i, saved := range []string{
			wide, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", " \n\n"),
			strings.NewReplacer("up: false", "up: NO", `"up": false`, `"up": "False"`).Replace(text),
		} {
			assert.Equal(t, want.Cloud.Hosts, mustParse(t, name, saved).Cloud.Hosts, "%s, form %d", name, i)
		}
	}
}

func TestYAMLLayoutsGiveTheSameInventory(t *testing.T) {
	full := fullText(t)
	want := mustParse(t, "a.yaml", full).Contents
	for _, text := range []string{
		strings.ReplaceAll(full, "\n  ", "\n"), strings.ReplaceAll(full, "\n", "\r"), "---\n" + full + "...\n---\n",
		"--- &all\n" + full,
	} {
		assert.Equal(t, want, mustParse(t, "a.yaml", text).Contents)
	}
}

func TestErrorsGiveFilePlaceAndCause(t *testing.T) {
	host := func(fields string) string { return "hosts:\n- {name: a, " + totals + "}\n- {" + fields + "}" }
	cells := func(list string) string { return host("name: b, " + totals + ", numa_cells: [" + list + "]") }
	const none = "hosts: []\n"
	for _, test := range [][2]string{
		{"# nothing", "a.yaml: the file is empty"},
		{"pools: []", "a.yaml:1: hosts: is required"},
		{"My cloud\nhosts: []", "a.yaml:2: not valid YAML"},
		{"hosts:\n\t- {}", "a.yaml:2: not valid YAML: found character that cannot start any token (line 2 is indented with a tab"},
		{none + "---\n" + none, "a.yaml:2: a second YAML document"},
		{none + "? [a]\n: b", "a.yaml:2: a key must be plain text"},
		{"\n- a", "a.yaml:2: must be a map with keys among hosts,"},
		{"hosts:\n- name: a\n  vcpus:\n    used: 1", "a.yaml:3: hosts[0].vcpus.total: is required"},
		{"hosts:\n- name: a\n  vcpus:\n    used: 1\n    total:\n      x", "a.yaml:5: hosts[0].vcpus.total: must be a number"},
		{none + "flavors:\n- {name: f, vcpus: 1, memory_mb: 1}\n\n-\n  name: g", "a.yaml:6: flavors[1].vcpus: is required"},
		{none + none, "a.yaml:2: hosts: the key is given twice"},
		{host("nmae: b"), `a.yaml:3: hosts[1].nmae: unknown key "nmae"; known here: name,`},
		{host("name: b"), "a.yaml:3: hosts[1].vcpus.total: is required"},
		{host("name: a, " + totals), `a.yaml:3: hosts[1].name: "a" is a duplicate of entry [0]`},
		{host("name: 'b '"), `a.yaml:3: hosts[1].name: "b " has a stray space`},
		{host("name: " + strings.Repeat("b", 256)), "a.yaml:3: hosts[1].name: is longer than the limit of 255 bytes"},
		{host("vcpus: 4"), "a.yaml:3: hosts[1].vcpus: must be a map with keys among total,"},
		{host("vcpus: {total: -1}"), `a.yaml:3: hosts[1].vcpus.total: must be 0 or more, not "-1"`},
		{host("vcpus: {total: 1.5}"), "a.yaml:3: hosts[1].vcpus.total: must be a whole number"},
		{host("vcpus: {total: 1e30}"), "a.yaml:3: hosts[1].vcpus.total: must be at most 1000000000000"},
		{host("name: b, vcpus: {total: 1, reserved: 2}"), "a.yaml:3: hosts[1].vcpus.reserved: 2 is more than the total of 1"},
		{cells("{}"), "a.yaml:3: hosts[1].numa_cells[0].memory_mb: is required"},
		{cells("{memory_mb: 1, shared_cpus: 0-9000}"), `a.yaml:3: hosts[1].numa_cells[0].shared_cpus: "0-9000" is not a CPU`},
		{cells("{memory_mb: 1, pinned_cpus: 1}"), "a.yaml:3: hosts[1].numa_cells[0].pinned_cpus: must be among"},
		{cells("{memory_mb: 1, siblings: [0-1, 1]}"), "a.yaml:3: hosts[1].numa_cells[0].siblings[1]: must name CPUs"},
		{cells("{memory_mb: 1, pages: [{total: 1}]}"), "a.yaml:3: hosts[1].numa_cells[0].pages[0].size_kb: is required"},
		{cells("{memory_mb: 1}, {id: 0, memory_mb: 1}"), `a.yaml:3: hosts[1].numa_cells[1].id: "0" is a duplicate`},
		{cells(strings.Repeat("{memory_mb: 1, shared_cpus: 1},", 2)), "a.yaml:3: hosts[1].numa_cells[1]: CPU 1 is in an earlier"},
		{cells(strings.Repeat("{},", 65)), "a.yaml:3: hosts[1].numa_cells: has more than the limit of 64"},
		{host("name: b, pci_pools: [{}], " + totals), "a.yaml:3: hosts[1].pci_pools[0].count: is required"},
		{host("up: maybe"), "a.yaml:3: hosts[1].up: must be true or false"},
		{host("name: b, instances: [i, i], " + totals), `a.yaml:3: hosts[1].instances[1]: "i" is a duplicate`},
		{host("name: b, instances: [i], moving_instances: [i], " + totals), `a.yaml:3: hosts[1].moving_instances[0]: "i" is among`},
		{none + "aggregates:\n- name: x\n  hosts:\n  - b", `a.yaml:5: aggregates[0].hosts[0]: there is no host named "b"`},
		{none + "server_groups: [{id: g, policy: near}]", "a.yaml:2: server_groups[0].policy: must be one of"},
		{none + "pools: [{name: p, total_capacity_gb: 1}]", "a.yaml:2: pools[0].free_capacity_gb: is required"},
		{none + "volumes: [{id: v, volume_type: t}]", `a.yaml:2: volumes[0].volume_type: volume_types does not list "t"`},
		{none + "servers: [{id: s}]", "a.yaml:2: servers[0].flavor: is required, unless"},
		{none + "servers: [{id: s, vcpus: 1}]", "a.yaml:2: servers[0].memory_mb: is required"},
		{none + "servers: [{id: s, flavor: f}]", `a.yaml:2: servers[0].id: no host has "s"`},
		{none + "flavors: [{name: f}]", "a.yaml:2: flavors[0].vcpus: is required"},
		{"{\"hosts\": [\n{\"name\":\n[]}]}", "a.json:2: hosts[0].name: must be a single value"},
		{"{\"hosts\": [], \"images\": [\n{\"id\": 1},\n]}", "a.json:2: images: not valid JSON: a comma too many"},
		{"{\"hosts\": [], \"images\": [\n{\"id\": 1},\n{\n}]}", "a.json:3: images[1].id: is required"},
		{"\n{\n\"pools\": []}", "a.json:2: hosts: is required"},
		{"{\"hosts\": [\n", "a.json:2: hosts: the file ends too early"},
	} {
		name, _, _ := strings.Cut(test[1], ":")
		_, err := Parse(name, []byte(test[0]))
		assert.ErrorContains(t, err, test[1])
	}
}

func TestLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.json")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, maxFileBytes+1))
	_, err := Load(path)
	assert.EqualError(t, err, path+": larger than the limit of 512 MiB")

	aliases := "a0: &a0 " + strings.Repeat("x", 1<<16)
	for i := range 12 {
		aliases += fmt.Sprintf("\na%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	for cause, text := range map[string]string{
		"aliases expand past the limit of 32 MiB":   aliases,
		"nested deeper than the limit of 32 levels": "hosts: &a [*a]",
	} {
		_, err := Parse("a.yaml", []byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func TestManualAndFixtureCoverEveryKey(t *testing.T) {
	page, fixture := readFile(t, "../../docs/inventory.md"), fullText(t)
	for _, entry := range []any{
		file{}, host{}, resource{}, aggregate{}, group{}, groupRules{}, pool{}, poolLimits{}, volumeType{}, volume{},
		flavor{}, image{}, numaCell{}, pages{}, pciPool{},
	} {
		for _, key := range keysOf(reflect.TypeOf(entry)) {
			assert.True(t, strings.Contains(page, "`"+key+"`"), "docs/inventory.md lacks %s", key)
			assert.True(t, strings.Contains(fixture, key+":"), "testdata/full.yaml lacks %s", key)
		}
	}
	_, example, _ := strings.Cut(page, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	assert.NotEmpty(t, mustParse(t, "example.yaml", example).Volumes)
}

func FuzzParse(f *testing.F) {
	f.Add(fullText(f))
	f.Add("--- &x\nhosts: &l\n- {<<: *l}\n- *x")
	f.Add(written(f, &mustParse(f, "a.yaml", fullText(f)).Contents))
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := Parse("cloud", []byte(text))
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "cloud:"), err)
			return
		}
		require.Equal(t, len(inv.Cloud.Hosts), hoststate.NewEditor(&inv.Cloud, hoststate.Settings{}).All().Len())
		requireRoundTrip(t, inv)
	})
}
