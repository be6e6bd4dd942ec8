package hoststate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

// Whatever a claim or a source changes later must not show in a copy.
func TestCopiesShareNothingThatChanges(t *testing.T) {
	build := func() *hoststate.Editor {
		return hoststate.NewEditor(&hoststate.Cloud{
			Hosts: []hoststate.Host{{
				Name: "a", MemoryMB: hoststate.Resource{Total: 100}, Instances: []string{"one", "two"},
				Resources: map[string]hoststate.Resource{"VGPU": {Total: 4}}, ImageProperties: map[string]int64{"os=linux": 2},
			}, {Name: "b", MemoryMB: hoststate.Resource{Total: 50}}},
			Pools: []hoststate.Pool{{Name: "a@lvm#p"}, {Name: "ceph@rbd#p"}},
		}, hoststate.Settings{})
	}
	original, want := build(), build()
	clone, exported := original.Clone(), original.Host("a").Export()

	usage := hoststate.Usage{InstanceID: "one", Resources: map[string]int64{"VGPU": 1, "MEMORY_MB": 9},
		ImageProperties: []string{"os=linux"}}
	original.Return(original.Host("a"), usage)
	original.Take(original.Host("b"), usage)
	original.Pool("a@lvm#p").HeldGB, original.Pool("ceph@rbd#p").HeldGB = 5, 5
	original.Remove("a")
	original.Put(hoststate.HostUpdate{Host: hoststate.Host{Name: "c", Up: true}})

	assert.Equal(t, want.Host("a").Export(), exported)
	assert.Equal(t, want.Export(), clone.Export())
	assert.Equal(t, want.Column(hoststate.RoomMemoryMB), clone.Column(hoststate.RoomMemoryMB))
	assert.Equal(t, []any{want.Used(), []int{0}}, []any{clone.Used(), clone.HostsOf(nil, "one")})
	assert.Same(t, clone.Host("a").Pools[0], clone.Locate("a@lvm#p", "").Pool)
}
