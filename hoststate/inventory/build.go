package inventory

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

const maxNameBytes = 255

// builder checks a file and turns it into the model.
type builder struct {
	Inventory
	hosts, aggregates, pools, servers index
	instances                         index // to the position of the host
	flavorNames, typeIDs              index
	cpus                              int
}

func build(text []byte) (*Inventory, error) {
	// Growing the two large indexes would take a sixth of the time, so their sizes are estimated.
	volumes, instances := make(index, len(text)/512), make(index, len(text)/128)
	b := builder{
		Inventory: Inventory{volumes: volumes, volumeTypes: index{}, groups: index{}, flavors: index{}, images: index{}},
		hosts:     index{}, aggregates: index{}, pools: index{}, servers: index{}, instances: instances,
		flavorNames: index{}, typeIDs: index{},
	}
	var f file
	if err := json.Unmarshal(text, &f, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(readText),
		entries("hosts", &b.Cloud.Hosts, b.host),
		entries("servers", &b.Servers, b.server),
		entries("aggregates", &b.Cloud.Aggregates, b.aggregate),
		entries("server_groups", &b.Cloud.Groups, b.group),
		entries("pools", &b.Cloud.Pools, b.pool),
		entries("volume_types", &b.VolumeTypes, b.volumeType),
		entries("volumes", &b.Volumes, b.volume),
		entries("flavors", &b.Flavors, b.flavor),
		entries("images", &b.Images, b.image),
		entries("unknown_facts", &b.Cloud.Unknown, fact),
	))); err != nil {
		return nil, err
	}
	if f.Hosts == nil {
		return nil, invalidKey("hosts", "is required")
	}
	b.addAliases()
	implied := impliedFacts(b.Cloud.Hosts)
	b.Cloud.Unknown = append(withoutFacts(b.Cloud.Unknown, implied), implied...)
	b.DefaultVolumeType, b.Cloud.DataFollows = f.DefaultVolumeType, bool(f.DataFollows)
	inv := b.Inventory // A copy, so that the builder's indexes can be freed.
	return &inv, cmp.Or(b.checkReferences(), b.resolveServers())
}

// entries checks and converts each entry of a list as it is read, so that a file of bad ones
// stops at the first. It leaves the file's own list empty.
func entries[From, To any](key string, to *[]To, convert func(int, *From) (To, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, list *[]From) error {
		if d.PeekKind() != '[' {
			return errors.ErrUnsupported
		}
		*list = []From{}
		_, err := d.ReadToken()
		var written, zero From
		for i := 0; err == nil && d.PeekKind() != ']'; i++ {
			if i == maxEntries {
				return tooManyEntries(key, maxEntries)
			}
			if written = zero; i == cap(*to) { // Doubling copies less than append's own growth.
				*to = slices.Grow(*to, i)
			}
			if err = json.UnmarshalDecode(d, &written); err == nil {
				entry, bad := convert(i, &written)
				*to, err = append(*to, entry), within(bad, key, i)
			}
		}
		if err == nil {
			_, err = d.ReadToken()
		}
		return err
	})
}

// checkReferences comes last, as the lists may stand in any order.
func (b *builder) checkReferences() error {
	for i, a := range b.Cloud.Aggregates {
		for k, name := range a.Hosts {
			if _, found := b.hosts[name]; !found {
				return within(invalid("there is no host named %q", name), "aggregates", i, "hosts", k)
			}
		}
	}
	checkType := func(key, name string) error {
		if _, found := b.volumeTypes[name]; !found && name != "" {
			return invalidKey(key, "volume_types does not list %.80q", name)
		}
		return nil
	}
	for i := range b.Volumes {
		if err := checkType("volume_type", b.Volumes[i].Type); err != nil {
			return within(err, "volumes", i)
		}
	}
	return checkType("default_volume_type", b.DefaultVolumeType)
}

// addAliases also indexes flavors and images by name, and volume types by id, where that key is free.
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
		return invalidKey(key, "%q is a duplicate of entry [%d]", name, first)
	}
	x[name] = i
	return nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return invalid("is required and must not be empty")
	case len(name) > maxNameBytes:
		return invalid("is longer than the limit of %d bytes", maxNameBytes)
	case name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return invalid("%q has a stray space or an invisible character", name)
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
			return within(invalid("%q is listed twice", name), key, i)
		}
		seen[name] = i
	}
	return nil
}

func (b *builder) aggregate(i int, a *aggregate) (hoststate.Aggregate, error) {
	err := cmp.Or(b.aggregates.add("name", a.Name, i), checkList("hosts", a.Hosts))
	return hoststate.Aggregate{Name: a.Name, Hosts: listOrNil(a.Hosts), Metadata: mapOrNil(a.Metadata)}, err
}

func (b *builder) group(i int, g *group) (hoststate.Group, error) {
	model := hoststate.Group{ID: g.ID, ProjectID: g.ProjectID, Policy: g.Policy, Members: listOrNil(g.Members)}
	policies := []hoststate.Policy{
		hoststate.Affinity, hoststate.AntiAffinity, hoststate.SoftAffinity, hoststate.SoftAntiAffinity,
	}
	var err error
	switch most := g.Rules.MaxServerPerHost; {
	case !slices.Contains(policies, g.Policy):
		err = invalidKey("policy", "must be one of %q, not %.40q", policies, g.Policy)
	case most == nil:
	case *most < 1:
		err = within(invalidKey("max_server_per_host", "must be at least 1"), "rules")
	case *most > 1 && g.Policy != hoststate.AntiAffinity:
		err = within(invalidKey("max_server_per_host", "applies only to anti-affinity"), "rules")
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
	return hoststate.VolumeType{ID: t.ID, Name: t.Name, ExtraSpecs: mapOrNil(t.ExtraSpecs)}, err
}

func (b *builder) volume(i int, v *volume) (hoststate.Volume, error) {
	err := cmp.Or(b.volumes.add("id", strings.ToLower(v.ID), i), checkOptionalName("host", v.Host),
		checkOptionalName("project_id", v.ProjectID), checkList("replicas", v.Replicas),
		checkList("attached_to", v.AttachedTo), checkList("unfinished_replicas", v.Unfinished))
	return hoststate.Volume{
		ID: v.ID, ProjectID: v.ProjectID, SizeGB: float64(v.SizeGB), DataGB: float64(v.DataGB), Type: v.Type,
		Host: v.Host, Cluster: v.Cluster, Replicas: listOrNil(v.Replicas), ImageProperties: mapOrNil(v.ImageProperties),
		AttachedTo: listOrNil(v.AttachedTo), Unfinished: listOrNil(v.Unfinished), Follows: bool(v.Follows),
		Multiattach: bool(v.Multiattach), Zone: v.Zone,
	}, err
}

func (b *builder) flavor(i int, f *flavor) (hoststate.Flavor, error) {
	id, name := cmp.Or(f.ID, f.Name), cmp.Or(f.Name, f.ID)
	err := cmp.Or(b.flavors.add("id", id, i), b.flavorNames.add("name", name, i))
	switch {
	case err != nil:
	case f.VCPUs < 1:
		err = invalidKey("vcpus", "is required and must be at least 1")
	case f.MemoryMB < 1:
		err = invalidKey("memory_mb", "is required and must be at least 1")
	}
	return hoststate.Flavor{
		ID: id, Name: name, VCPUs: int64(f.VCPUs), MemoryMB: int64(f.MemoryMB), RootGB: int64(f.RootGB),
		EphemeralGB: int64(f.EphemeralGB), SwapMB: int64(f.SwapMB), ExtraSpecs: mapOrNil(f.ExtraSpecs),
	}, err
}

func (b *builder) image(i int, m *image) (hoststate.Image, error) {
	return hoststate.Image{ID: m.ID, Name: m.Name, Properties: mapOrNil(m.Properties), DiskFormat: m.DiskFormat},
		b.images.add("id", m.ID, i)
}

func fact(_ int, f *hoststate.Fact) (hoststate.Fact, error) {
	facts := []hoststate.Fact{
		hoststate.FactHostIP, hoststate.FactHypervisor, hoststate.FactCPUInfo, hoststate.FactSupportedInstances,
		hoststate.FactIOOps, hoststate.FactFailedBuilds, hoststate.FactMetrics, hoststate.FactImageProperties,
		hoststate.FactStats, hoststate.FactTopology, hoststate.FactCells,
	}
	if !slices.Contains(facts, *f) {
		return "", invalid("must be one of %q", facts)
	}
	return *f, nil
}

// listOrNil and mapOrNil make empty the same as absent.

func listOrNil[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return slices.Clip(items)
}

func mapOrNil[V any](m map[string]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	return m
}
