package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/hoststate"
)

const maxNameBytes = 255

// builder checks a decoded file and turns it into the model.
type builder struct {
	Inventory
	hosts, aggregates, pools index
	instances                index // to the position of the host
	flavorNames, typeIDs     index
}

func (f *file) build() (*Inventory, error) {
	if f.Hosts == nil {
		return nil, faultAt("hosts", "is required")
	}
	instances := 0
	for i := range f.Hosts {
		instances += len(f.Hosts[i].Instances)
	}
	b := builder{
		Inventory: Inventory{
			volumes: make(index, len(f.Volumes)), volumeTypes: index{}, groups: index{}, flavors: index{}, images: index{},
		},
		hosts: make(index, len(f.Hosts)), instances: make(index, instances),
		aggregates: index{}, pools: index{}, flavorNames: index{}, typeIDs: index{},
	}
	if err := cmp.Or(
		convert("hosts", f.Hosts, &b.Cloud.Hosts, b.host),
		convert("aggregates", f.Aggregates, &b.Cloud.Aggregates, b.aggregate),
		convert("server_groups", f.ServerGroups, &b.Cloud.Groups, b.group),
		convert("pools", f.Pools, &b.Cloud.Pools, b.pool),
		convert("volume_types", f.VolumeTypes, &b.VolumeTypes, b.volumeType),
		convert("volumes", f.Volumes, &b.Volumes, b.volume),
		convert("flavors", f.Flavors, &b.Flavors, b.flavor),
		convert("images", f.Images, &b.Images, b.image),
		convert("unknown_facts", f.UnknownFacts, &b.Cloud.Unknown, fact),
	); err != nil {
		return nil, err
	}
	b.addAliases()
	if _, found := b.volumeTypes[f.DefaultVolumeType]; !found && f.DefaultVolumeType != "" {
		return nil, faultAt("default_volume_type", "volume_types does not list %q", f.DefaultVolumeType)
	}
	b.DefaultVolumeType, b.Cloud.DataFollows = f.DefaultVolumeType, bool(f.DataFollows)
	inv := b.Inventory // A copy, so that the builder's indexes can be freed.
	return &inv, nil
}

func convert[From, To any](key string, from []From, to *[]To, one func(int, *From) (To, error)) error {
	*to = slices.Grow(*to, len(from))
	for i := range from {
		entry, err := one(i, &from[i])
		if err != nil {
			return within(err, key, i)
		}
		*to = append(*to, entry)
	}
	return nil
}

// addAliases lets the second way of naming a thing find it, where the first finds nothing.
func (b *builder) addAliases() {
	alias := func(x index, name string, i int) {
		if _, taken := x[name]; !taken && name != "" {
			x[name] = i
		}
	}
	for name, i := range b.flavorNames {
		alias(b.flavors, name, i)
	}
	for id, i := range b.typeIDs {
		alias(b.volumeTypes, id, i)
	}
	for i := range b.Images {
		alias(b.images, b.Images[i].Name, i)
	}
}

// add records the name of entry i, which must be the only one with it.
func (x index) add(key, name string, i int) error {
	if err := checkName(name); err != nil {
		return within(err, key)
	}
	if first, twice := x[name]; twice {
		return faultAt(key, "%q is a duplicate of entry [%d]", name, first)
	}
	x[name] = i
	return nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return &fault{cause: "is required and must not be empty"}
	case len(name) > maxNameBytes:
		return &fault{cause: fmt.Sprintf("is longer than the limit of %d bytes", maxNameBytes)}
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return &fault{cause: fmt.Sprintf("%q has a stray space or an invisible character", name)}
	}
	return nil
}

func checkOptionalName(key, name string) error {
	if name == "" {
		return nil
	}
	return within(checkName(name), key)
}

// checkList refuses a bad or repeated name in a list.
func checkList(key string, names []string) error {
	seen := index{}
	for i, name := range names {
		if err := checkName(name); err != nil {
			return within(err, key, i)
		}
		if _, twice := seen[name]; twice {
			return within(&fault{cause: fmt.Sprintf("%q is listed twice", name)}, key, i)
		}
		seen[name] = i
	}
	return nil
}

func (b *builder) aggregate(i int, a *aggregate) (hoststate.Aggregate, error) {
	err := cmp.Or(b.aggregates.add("name", a.Name, i), checkList("hosts", a.Hosts))
	for k, name := range a.Hosts {
		if _, found := b.hosts[name]; !found && err == nil {
			err = within(&fault{cause: fmt.Sprintf("there is no host named %q", name)}, "hosts", k)
		}
	}
	return hoststate.Aggregate{Name: a.Name, Hosts: list(a.Hosts), Metadata: table(a.Metadata)}, err
}

func (b *builder) group(i int, g *group) (hoststate.Group, error) {
	model := hoststate.Group{ID: g.ID, ProjectID: g.ProjectID, Policy: g.Policy, Members: list(g.Members)}
	policies := []hoststate.Policy{
		hoststate.Affinity, hoststate.AntiAffinity, hoststate.SoftAffinity, hoststate.SoftAntiAffinity,
	}
	var err error
	switch most := g.Rules.MaxServerPerHost; {
	case !slices.Contains(policies, g.Policy):
		err = faultAt("policy", "must be one of %q, not %.40q", policies, g.Policy)
	case most == nil:
	case *most < 1:
		err = within(faultAt("max_server_per_host", "must be at least 1"), "rules")
	case *most > 1 && g.Policy != hoststate.AntiAffinity:
		err = within(faultAt("max_server_per_host", "applies only to anti-affinity"), "rules")
	default:
		model.MaxServersPerHost = int(*most)
	}
	return model, cmp.Or(b.groups.add("id", g.ID, i), err, checkList("members", g.Members),
		checkOptionalName("project_id", g.ProjectID))
}

func (b *builder) volumeType(i int, t *volumeType) (hoststate.VolumeType, error) {
	err := b.volumeTypes.add("name", t.Name, i)
	if t.ID != "" {
		err = cmp.Or(err, b.typeIDs.add("id", t.ID, i))
	}
	return hoststate.VolumeType{ID: t.ID, Name: t.Name, ExtraSpecs: table(t.ExtraSpecs)}, err
}

func (b *builder) volume(i int, v *volume) (hoststate.Volume, error) {
	err := cmp.Or(b.volumes.add("id", strings.ToLower(v.ID), i), checkOptionalName("host", v.Host),
		checkOptionalName("project_id", v.ProjectID), checkList("replicas", v.Replicas),
		checkList("attached_to", v.AttachedTo),
		checkList("unfinished_replicas", v.Unfinished))
	_, byName := b.volumeTypes[v.Type]
	if _, byID := b.typeIDs[v.Type]; v.Type != "" && !byName && !byID {
		err = cmp.Or(err, faultAt("volume_type", "volume_types does not list %.80q", v.Type))
	}
	return hoststate.Volume{
		ID: v.ID, ProjectID: v.ProjectID, SizeGB: float64(v.SizeGB), DataGB: float64(v.DataGB), Type: v.Type,
		Host: v.Host, Cluster: v.Cluster, Replicas: list(v.Replicas), ImageProperties: table(v.ImageProperties),
		AttachedTo: list(v.AttachedTo), Unfinished: list(v.Unfinished), Follows: bool(v.Follows),
		Multiattach: bool(v.Multiattach),
	}, err
}

func (b *builder) flavor(i int, f *flavor) (hoststate.Flavor, error) {
	id, name := cmp.Or(f.ID, f.Name), cmp.Or(f.Name, f.ID)
	err := cmp.Or(b.flavors.add("id", id, i), b.flavorNames.add("name", name, i))
	switch {
	case err != nil:
	case f.VCPUs < 1:
		err = faultAt("vcpus", "is required and must be at least 1")
	case f.MemoryMB < 1:
		err = faultAt("memory_mb", "is required and must be at least 1")
	}
	return hoststate.Flavor{
		ID: id, Name: name, VCPUs: int64(f.VCPUs), MemoryMB: int64(f.MemoryMB), RootGB: int64(f.RootGB),
		EphemeralGB: int64(f.EphemeralGB), SwapMB: int64(f.SwapMB), ExtraSpecs: table(f.ExtraSpecs),
	}, err
}

func (b *builder) image(i int, m *image) (hoststate.Image, error) {
	return hoststate.Image{ID: m.ID, Name: m.Name, Properties: table(m.Properties), DiskFormat: m.DiskFormat},
		b.images.add("id", m.ID, i)
}

func fact(_ int, f *hoststate.Fact) (hoststate.Fact, error) {
	facts := []hoststate.Fact{
		hoststate.FactHostIP, hoststate.FactHypervisor, hoststate.FactCPUInfo, hoststate.FactSupportedInstances,
		hoststate.FactIOOps, hoststate.FactFailedBuilds, hoststate.FactMetrics, hoststate.FactImageProperties,
		hoststate.FactStats,
	}
	if !slices.Contains(facts, *f) {
		return "", &fault{cause: fmt.Sprintf("must be one of %q", facts)}
	}
	return *f, nil
}

// list and table make empty the same as absent.

func list[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return slices.Clip(items)
}

func table[V any](m map[string]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	return m
}
