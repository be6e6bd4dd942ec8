//go:build openstack

package allocation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
)

// ourTrait is a standard trait that no host of a test cloud has. It keeps Placement's answers to the test's own trees.
const ourTrait = "HW_GPU_API_DIRECT3D_V6_0"

var traits = []string{"HW_NIC_SRIOV", "STORAGE_DISK_SSD"}

type generator struct {
	*rand.Rand
	// aggregates has one that Nova would know, and one that only Placement has.
	aggregates [2]string
}

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) some(list []string, oneIn int) []string {
	return slices.DeleteFunc(slices.Clone(list), func(string) bool { return !g.oneIn(oneIn) })
}

func (g generator) provider(parent string, classes ...string) hoststate.Provider {
	p := hoststate.Provider{
		ID: newID(), ParentID: parent, Traits: g.some(traits, 2), Inventories: map[string]hoststate.Inventory{},
	}
	for _, class := range classes {
		i := stock(4+g.Int64N(5), 1+g.Int64N(6)/5)
		i.Reserved, i.AllocationRatio, i.MinUnit = g.Int64N(2), []float64{1, 1, 1.5}[g.IntN(3)], 1+g.Int64N(8)/7
		i.MaxUnit, i.Used = []int64{3, i.Total, 100}[g.IntN(3)], 2*(g.Int64N(4)/3)
		p.Inventories[class] = i
	}
	return p
}

// hosts makes trees of up to three levels, some of which share a disk.
func (g generator) hosts(t *testing.T, c *cloud) (hosts []*hoststate.Host) {
	sharing, disk := newID(), g.provider("", "DISK_GB")
	disk.Shared, disk.Traits = true, append(disk.Traits, "MISC_SHARES_VIA_AGGREGATE")
	c.add(t, disk, append(g.some(g.aggregates[:], 2), sharing)...)
	for i := range 8 {
		root := g.provider("", append(g.some([]string{"PCPU", "VGPU"}, 2), "VCPU", "MEMORY_MB", "DISK_GB")...)
		root.Traits = append(root.Traits, ourTrait)
		h := &hoststate.Host{
			ProviderID: root.ID, Providers: []hoststate.Provider{root}, Membership: &hoststate.Membership{},
		}
		in := g.some(g.aggregates[:], 2)
		if slices.Contains(in, g.aggregates[0]) {
			h.Aggregates = []*hoststate.Aggregate{{ID: g.aggregates[0]}}
		}
		if i%3 == 0 {
			in = append(in, sharing)
		}
		c.add(t, root, in...)
		for range i % 4 {
			classes := append(g.some([]string{"FPGA", "FPGA", "VCPU"}, 3), "VGPU")
			child := g.provider(h.Providers[g.IntN(len(h.Providers))].ID, classes...)
			childIn := g.some(g.aggregates[:], 4)
			c.add(t, child, childIn...)
			h.Providers, in = append(h.Providers, child), append(in, childIn...)
		}
		// Any aggregate that the disk has in common with a provider of the tree shares it.
		var of struct{ Aggregates []string }
		c.api.Must(t, "GET", "/resource_providers/"+disk.ID+"/aggregates", nil, &of)
		if slices.ContainsFunc(in, func(id string) bool { return slices.Contains(of.Aggregates, id) }) {
			h.Providers = append(h.Providers, disk)
		}
		hosts = append(hosts, h)
	}
	return hosts
}

func (g generator) spec(hosts []*hoststate.Host) allocation.Spec {
	specs := map[string]string{"group_policy": []string{"none", "isolate"}[g.IntN(2)]}
	spec := allocation.Spec{RootRequired: []string{ourTrait}, Request: &hoststate.Request{Flavor: hoststate.Flavor{
		VCPUs: 1 + g.Int64N(3), MemoryMB: 2, RootGB: g.Int64N(5), ExtraSpecs: specs,
	}}}
	for _, trait := range g.some(traits, 5) {
		specs["trait:"+trait] = []string{"required", "forbidden"}[g.IntN(2)]
	}
	if g.oneIn(6) {
		specs["hw:cpu_policy"] = "dedicated"
	}
	// With isolate, Placement miscounts a class that the unnumbered group and another take from one provider.
	classes := []string{"VGPU", "VGPU", "VGPU", "FPGA", "DISK_GB"}
	if g.oneIn(4) {
		specs["resources:VGPU"], specs["group_policy"] = "2", "none"
	}
	for i := range g.IntN(4) {
		group := hoststate.RequestGroup{
			RequesterID: fmt.Sprint("_", i), Resources: amounts{classes[g.IntN(len(classes))]: 1 + g.Int64N(2)},
		}
		switch g.IntN(16) {
		case 0, 1:
			group.RequiredTraits = traits[:1]
		case 2, 3:
			group.ForbiddenTraits = traits[1:]
		case 4:
			group.Resources["FPGA"] = 2
		case 5:
			group.MemberOf = [][]string{g.aggregates[:1]}
		case 6:
			providers := hosts[g.IntN(len(hosts))].Providers
			group.InTree = providers[g.IntN(len(providers))].ID
		}
		spec.Groups = append(spec.Groups, group)
	}
	if n := len(spec.Groups); n > 1 && g.oneIn(2) {
		spec.SameSubtree = [][]string{[]string{"_0", "_1", "_2"}[g.IntN(n-1):n]}
	}
	switch g.IntN(12) {
	case 0, 1:
		spec.MemberOf = [][]string{g.aggregates[:1]}
	case 2:
		spec.MemberOf = [][]string{g.aggregates[g.IntN(2):]}
	case 3:
		spec.ForbiddenAggregates = []string{g.aggregates[g.IntN(2)]}
	case 4:
		spec.RootForbidden = traits[:1]
	}
	return spec
}

// texts prints candidates so that equal ones are equal.
func texts(candidates []hoststate.Allocation) []string {
	all := []string{}
	for _, a := range candidates {
		mappings := maps.Clone(a.Mappings)
		for suffix, ids := range mappings {
			mappings[suffix] = slices.Sorted(slices.Values(ids))
		}
		all = append(all, fmt.Sprint(a.Resources, mappings))
	}
	slices.Sort(all)
	return all
}

func TestCandidatesArePlacements(t *testing.T) {
	t.Parallel()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("PARITY_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	c, g := newCloud(t), generator{rand.New(rand.NewPCG(seed, 0)), [2]string{newID(), newID()}}
	hosts := g.hosts(t, c)
	known := []hoststate.Aggregate{{ID: g.aggregates[0], Name: "known"}}
	snapshot := &hoststate.NewEditor(&hoststate.Cloud{Aggregates: known}, hoststate.Settings{}).Snapshot

	var exact, inexact, candidates int
	for i := range 80 {
		spec := g.spec(hosts)
		r, err := allocation.New(spec, allocation.Options{PCPUFallback: true})
		require.NoError(t, err)
		require.NoError(t, r.Bind(snapshot))
		theirs, err := c.Candidates(t.Context(), r.Queries(""))
		require.NoError(t, err)
		for _, h := range hosts {
			about := []any{"seed %d, request %d: %v on %+v", seed, i, r.Queries(""), h.Providers}
			want := texts(theirs[h.ProviderID])
			if r.Exact(h) {
				exact, candidates = exact+1, candidates+len(want)
			} else if inexact++; inexact%4 == 0 {
				offered, err := c.Candidates(t.Context(), r.Queries(h.ProviderID))
				require.NoError(t, err)
				r.Offer(h.ProviderID, offered[h.ProviderID])
			} else {
				require.True(t, r.Passes(h), about...)
				continue
			}
			require.Equal(t, want, texts(slices.Collect(r.Candidates(h))), about...)
			require.Equal(t, len(want) > 0, r.Passes(h), about...)
		}
	}
	t.Logf("%d exact answers with %d candidates, and %d inexact", exact, candidates, inexact)
	require.Greater(t, candidates, 100)
}

func TestUnknownNamesHaveNoCandidates(t *testing.T) {
	c := newCloud(t)
	for key, value := range map[string]string{"trait:CUSTOM_NONSUCH": "required", "resources:CUSTOM_NONSUCH": "1"} {
		flavor := hoststate.Flavor{VCPUs: 1, ExtraSpecs: map[string]string{key: value}}
		r, err := allocation.New(allocation.Spec{Request: &hoststate.Request{Flavor: flavor}}, allocation.Options{})
		require.NoError(t, err)
		found, err := c.Candidates(t.Context(), r.Queries(""))
		require.NoError(t, err, key)
		require.Empty(t, found, key)
	}
}
