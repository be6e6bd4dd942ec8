package hoststate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var (
	instanceIDs = []string{"a", "b", "c"}
	anyHostName = rapid.Map(rapid.IntRange(0, 139), hostName)
)

func hostName(i int) string { return fmt.Sprintf("n%03d", i) }

// editorModel keeps, in the plainest way, what an Editor should hold.
type editorModel struct {
	*Editor
	reported map[string]Host
	taken    map[string][]Usage
}

func newEditorModel(hosts int) *editorModel {
	m := &editorModel{reported: map[string]Host{}, taken: map[string][]Usage{}}
	cloud := Cloud{Aggregates: []Aggregate{
		{Name: "x", Hosts: []string{"n000", "n001", "n070", "n139"}, Metadata: map[string]string{"ratio": "2"}},
		{Name: "y", Hosts: []string{"n001", "n002", "n071"}, Metadata: map[string]string{"ratio": "1"}},
	}}
	for i := hosts - 1; i >= 0; i-- {
		host := Host{Name: hostName(i), Enabled: i%3 > 0, VCPUs: Resource{Total: 8}}
		cloud.Hosts, m.reported[host.Name] = append(cloud.Hosts, host), host
		cloud.Pools = append(cloud.Pools, Pool{Name: host.Name + "@lvm#p"})
	}
	m.Editor = NewEditor(&cloud, Settings{CPURatio: 2})
	return m
}

func (m *editorModel) release(name string) {
	for _, usage := range m.taken[name] {
		m.Return(m.Host(name), usage)
	}
	delete(m.taken, name)
}

func (m *editorModel) put(t *rapid.T) {
	host := Host{
		Name: anyHostName.Draw(t, "name"), Enabled: rapid.Bool().Draw(t, "enabled"),
		VCPUs:             Resource{Total: 8, Used: rapid.Int64Range(0, 20).Draw(t, "used")},
		HypervisorVersion: rapid.Int64Range(0, 2).Draw(t, "version"),
		Traits:            rapid.SliceOfN(rapid.SampledFrom([]string{"T", "U"}), 0, 2).Draw(t, "traits"),
		Instances:         rapid.SliceOfDistinct(rapid.SampledFrom(instanceIDs), rapid.ID).Draw(t, "instances"),
	}
	m.release(host.Name)
	m.Put(HostUpdate{Host: host, Pools: []Pool{{Name: host.Name + "@lvm#p"}}})
	m.reported[host.Name] = host
}

func (m *editorModel) remove(t *rapid.T) {
	name := anyHostName.Draw(t, "name")
	m.release(name)
	m.Remove(name)
	delete(m.reported, name)
	require.Nil(t, m.Locate(name+".example.org", "").Host)
}

func (m *editorModel) take(t *rapid.T) {
	if h := m.Host(anyHostName.Draw(t, "name")); h != nil {
		usage := Usage{InstanceID: rapid.SampledFrom(instanceIDs).Draw(t, "id"), Resources: map[string]int64{ClassVCPU: 1}}
		m.Take(h, usage)
		m.taken[h.Name] = append(m.taken[h.Name], usage)
	}
}

func (m *editorModel) checkHosts(t *rapid.T) {
	require.Equal(t, len(m.reported), m.All().Len())
	require.Len(t, m.Pools(), len(m.reported))
	previous := -1
	for h := range m.Hosts() {
		reported, taken := m.reported[h.Name], m.taken[h.Name]
		require.Equal(t, min(8, 16-reported.VCPUs.Used-int64(len(taken))), h.VCPUs.Room())
		require.Len(t, h.Instances, len(reported.Instances)+len(taken))
		require.True(t, m.Host(h.Name) == h && m.Locate(h.Name+".example.org", "").Host == h)
		for c := range columnCount {
			require.True(t, c.Of(h) == m.Column(c)[h.Index], "column %d", c)
		}
		require.True(t, previous < 0 || m.Before(previous, h.Index) == (m.At(previous).Name < h.Name))
		previous = h.Index
	}
}

func (m *editorModel) checkInstances(t *rapid.T) {
	for _, id := range instanceIDs {
		var all, reported []int
		for h := range m.Hosts() {
			isReported := slices.Contains(m.reported[h.Name].Instances, id)
			if isReported {
				reported = append(reported, h.Index)
			}
			if isReported || slices.ContainsFunc(m.taken[h.Name], func(u Usage) bool { return u.InstanceID == id }) {
				all = append(all, h.Index)
			}
		}
		require.Equal(t, all, m.HostsOf(nil, id))
		require.ElementsMatch(t, reported, m.ReportedOn(id))
	}
}

func (m *editorModel) checkFacets(t *rapid.T) {
	for facet, passes := range map[Facet]func(*Host) bool{
		FacetStatus:     func(h *Host) bool { return h.Enabled },
		FacetAggregates: func(h *Host) bool { return len(h.Aggregates) == 1 },
		FacetTraits:     func(h *Host) bool { return h.HasTrait("T") },
		FacetHypervisor: func(h *Host) bool { return h.HypervisorVersion != 1 },
	} {
		var byFacet, byHost Set
		byFacet.CopyFrom(m.All())
		byHost.CopyFrom(m.All())
		m.KeepByFacet(&byFacet, facet, passes)
		m.Keep(&byHost, passes)
		require.Equal(t, byHost, byFacet, "facet %d", facet)
	}
	values, classOf := m.Overrides("ratio", 9)
	for h := range m.Hosts() {
		want, set := h.Override("ratio")
		require.True(t,
			set && values[classOf[h.Index]] == want || !set && (values == nil || values[classOf[h.Index]] == 9), h.Name)
	}
}

func TestIndexesFollowEveryEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The sizes lie around the end of a Set's word.
		m := newEditorModel(rapid.SampledFrom([]int{0, 5, 63, 64, 80}).Draw(t, "hosts"))
		t.Repeat(map[string]func(*rapid.T){
			"put": m.put, "remove": m.remove, "take": m.take,
			"return": func(t *rapid.T) { m.release(anyHostName.Draw(t, "name")) },
			"":       func(t *rapid.T) { m.checkHosts(t); m.checkInstances(t); m.checkFacets(t); checkLoads(t, m.Editor) },
		})
	})
}

func checkLoads(t *rapid.T, e *Editor) {
	classOf, classes := e.Loads()
	var used Used
	byLoad, byClass := map[string]int32{}, map[int32]string{}
	for h := range e.Hosts() {
		used = Used{used.VCPUs + h.VCPUs.Used, used.MemoryMB + h.MemoryMB.Used, used.DiskGB + h.DiskGB.Used}
		its, class := fmt.Sprint(h.VCPUs, h.MemoryMB, h.DiskGB, len(h.Instances)), classOf[h.Index]
		if _, seen := byLoad[its]; !seen {
			byLoad[its], byClass[class] = class, its
		}
		if byLoad[its] != class || len(byLoad) != len(byClass) || int(class) >= classes {
			t.Fatalf("%s is in class %d of %d, with %v", h.Name, class, classes, byClass)
		}
	}
	require.Equal(t, used, e.Used())
	require.Len(t, e.loads.byLoad, len(byLoad))
}

func TestEditsLeaveTheCloudAlone(t *testing.T) {
	newCloud := func() *Cloud {
		host := Host{Name: "a", Instances: []string{"i", "j"}, Resources: map[string]Resource{"PCPU": {Total: 4}}}
		return &Cloud{Hosts: []Host{{Name: "b"}, host}, Pools: []Pool{{Name: "a@lvm#p"}}}
	}
	cloud := newCloud()
	e := NewEditor(cloud, Settings{})
	usage := Usage{InstanceID: "i", Resources: map[string]int64{"PCPU": 3}}
	e.Take(e.Host("a"), usage)
	e.Take(e.Host("a"), usage)
	e.Return(e.Host("a"), usage)
	e.Pool("a@lvm#p").HeldGB = 1
	assert.EqualValues(t, 3, e.Host("a").Resource("PCPU").Used)
	assert.Equal(t, newCloud(), cloud)
}

func TestPoolPassesToAnotherHost(t *testing.T) {
	pools := []Pool{{Name: "label@lvm#p"}}
	e := NewEditor(&Cloud{Pools: pools}, Settings{})
	require.Len(t, e.NonLocalPools(), 1)

	e.Put(HostUpdate{Host: Host{Name: "a"}, Pools: pools})
	assert.Empty(t, e.NonLocalPools())
	e.Put(HostUpdate{Host: Host{Name: "b"}, Pools: pools})
	e.Remove("a")
	assert.Same(t, e.Host("b").Pools[0], e.Pool("label@lvm#p"))
}

func TestReturnOnOneHostKeepsTheClaimOnAnother(t *testing.T) {
	e := NewEditor(&Cloud{Hosts: []Host{{Name: "a", Instances: []string{"i"}}, {Name: "b"}}}, Settings{})
	e.Take(e.Host("b"), Usage{InstanceID: "i"})
	e.Return(e.Host("a"), Usage{InstanceID: "i"})
	assert.Contains(t, e.HostsOf(nil, "i"), e.Host("b").Index)
}
