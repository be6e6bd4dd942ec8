//go:build openstack

package openstack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestBootsThatNeedHardwareLandWhereItIs(t *testing.T) {
	cloudtest.NeedLab(t, "its hosts have NUMA cells, huge pages, PCI devices and vGPUs")
	env := cloudtest.New(t)
	nova := env.StartBerth(t, nil).Nova(env.Member)
	besideNode3 := env.NewVolume(t, env.Member, env.Hosts[2])

	for name, c := range map[string]struct {
		specs  object
		hinted bool
		hosts  []string
		class  string
	}{
		"huge-pages": {specs: object{"hw:mem_page_size": "2048"}, hosts: []string{"node2", "node3"}, class: "MEMORY_MB"},
		"vgpu":       {specs: object{"resources:VGPU": "1"}, hosts: []string{"node2"}, class: "VGPU"},
		"pinned":     {specs: object{"hw:cpu_policy": "dedicated"}, hinted: true, hosts: []string{"node3"}, class: "PCPU"},
		"pci":        {specs: object{"pci_passthrough:alias": "accelerator:2"}, hinted: true, hosts: []string{"node3"}, class: "VCPU"},
	} {
		t.Run(name, func(t *testing.T) {
			boot := env.Boot(name).With("flavorRef", env.NewFlavor(t, name, 512, c.specs))
			if c.hinted {
				boot = boot.Beside(besideNode3)
			}
			server := env.AwaitActive(t, boot.Create(t, nova))
			assert.Contains(t, c.hosts, server.Host)
			held := 0
			for _, allocation := range env.Allocations(t, server.ID) {
				held += allocation.Resources[c.class]
			}
			assert.Positive(t, held, c.class)
		})
	}

	t.Run("the devices are taken", func(t *testing.T) {
		flavor := env.NewFlavor(t, "one-more", 512, object{"pci_passthrough:alias": "accelerator:1"})
		server := env.AwaitServer(t, env.Boot("one-more").With("flavorRef", flavor).Beside(besideNode3).Create(t, nova))
		require.Equal(t, "ERROR", server.Status)
		assert.Contains(t, server.Fault.Message, "No valid host")
	})
}

func TestAHintedBootReachesTheSecondCell(t *testing.T) {
	env := cloudtest.New(t)
	far := env.EnableSecondCell(t)
	volume, berth := env.NewVolume(t, env.Member, far), env.StartBerth(t, nil)

	id := env.Boot("far").Beside(volume).Create(t, berth.Nova(env.Member))
	assert.Equal(t, far.Name, env.AwaitActive(t, id).Host)
	berth.AwaitNoClaims(t)
}
