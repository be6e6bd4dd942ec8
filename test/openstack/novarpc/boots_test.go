//go:build openstack

package novarpc

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// TestBerthStandsInForNovaScheduler sends each kind of object once, and so is the one to run on every release.
func TestBerthStandsInForNovaScheduler(t *testing.T) {
	r := serving(t, nil)
	since := time.Now()
	together(t, map[string]func(*testing.T){
		"a hinted, pinned member of a group, with a port and a device": func(t *testing.T) {
			flavor := r.NewFlavor(t, "pinned", 512, object{"hw:cpu_policy": "dedicated", "pci_passthrough:alias": "accelerator:1"})
			server := r.active(t, r.Boot("hinted").With("flavorRef", flavor).
				Beside(r.NewVolume(t, r.Member, r.Hosts[2])).Hint("group", r.NewGroup(t, r.Member, "anti-affinity")))
			assert.Equal(t, r.Hosts[2].Name, server.Host)
			assert.Equal(t, map[string]int{server.Host: 1}, r.held(t, server.ID, "PCPU"))
		},
		"live migration": r.liveMigration,
		"a refusal has its reason": func(t *testing.T) {
			flavor := r.NewFlavor(t, "gigantic-pages", 1024, object{"hw:mem_page_size": "1GB"})
			assert.Contains(t, r.refused(t, r.boot("refused").With("flavorRef", flavor)), "NUMATopologyFilter")
		},
		"the service is up": func(t *testing.T) {
			berthtest.Eventually(t, "Berth has reported", func() error {
				var services []struct {
					State   string
					Updated string `json:"updated_at"`
				}
				r.Admin.Nova.Call(t, http.MethodGet, "/os-services?binary=nova-scheduler", nil).DecodeKey(t, "services", &services)
				require.Len(t, services, 1)
				if services[0].State != "up" || services[0].Updated < since.UTC().Format("2006-01-02T15:04:05.000000") {
					return fmt.Errorf("%+v", services)
				}
				return nil
			})
		},
	})
}

// TestBoots has Berth refresh seldom, so that it cannot learn of a change by luck.
func TestBoots(t *testing.T) {
	r := serving(t, berthtest.Config{"source.refresh_interval": "100s"})
	t.Run("in a zone that was just made", func(t *testing.T) {
		r.NewAggregate(t, "zone", object{"availability_zone": r.Name("zone")}, r.Hosts[1])
		assert.Equal(t, r.Hosts[1].Name, r.active(t, r.boot("zoned").With("availability_zone", r.Name("zone"))).Host)
	})
	volumes := r.NewVolumes(t, r.Member)
	together(t, map[string]func(*testing.T){
		"hinted":       func(t *testing.T) { r.hinted(t, volumes) },
		"multi-create": r.multiCreate,
		"pinned":       r.pinned,
		"huge pages":   r.hugePages,
		"vGPU":         r.vGPUs,
	})
	t.Run("on a host that was just disabled, and enabled", func(t *testing.T) {
		host, boot := r.Hosts[0].Name, r.boot("disabled").Beside(volumes[0])
		set := func(verb string) {
			r.Admin.Nova.Must(t, http.MethodPut, "/os-services/"+verb, object{"host": host, "binary": "nova-compute"}, nil)
		}
		t.Cleanup(func() { set("enable") })
		set("disable")
		r.refused(t, boot)
		set("enable")
		assert.Equal(t, host, r.active(t, boot).Host)
	})
	t.Run("named hosts", r.namedHosts)
}

func (r *rig) hinted(t *testing.T, volumes []string) {
	at := func(i int) int { return i * i % 7 % len(r.Hosts) } // Uneven, unlike Nova's own spreading.
	local := 0
	for i, server := range r.burst(t, "hinted", 30, func(i int) cloudtest.Boot { return r.boot("").Beside(volumes[at(i)]) }) {
		if assert.Equal(t, []string{"ACTIVE", r.Hosts[at(i)].Name}, []string{server.Status, server.Host}, "%+v", server) {
			local++
		}
	}
	t.Logf("%d of 30 boots landed on their volume's host", local)
	assert.Contains(t, r.refused(t, r.boot("apart").Hint("same_host_volume_id", volumes[:2])), "VolumeAffinityFilter")
}

func (r *rig) multiCreate(t *testing.T) {
	r.create(t, r.boot("several-").With("min_count", len(r.Hosts)).Hint("group", r.NewGroup(t, r.Member, "anti-affinity")))
	servers := r.built(t, "several-")
	assert.Equal(t, r.onEachHost(1), r.byHost(t, servers))
	for _, server := range servers {
		assert.Equal(t, map[string]int{server.Host: 1}, r.held(t, server.ID, "VCPU"))
	}
}

// groups would end in a fault other than NoValidHost, or in a second build, if a node had to enforce the policy.
func (r *rig) groups(t *testing.T) {
	apart := r.burst(t, "anti", len(r.Hosts)+1, each(r.boot("").Hint("group", r.NewGroup(t, r.Member, "anti-affinity"))))
	assert.Equal(t, r.onEachHost(1), r.byHost(t, apart))
	beside := r.byHost(t, r.burst(t, "affine", 4, each(r.boot("").Hint("group", r.NewGroup(t, r.Member, "affinity")))))
	assert.Equal(t, 4, beside[only(t, beside)])
}

func (r *rig) namedHosts(t *testing.T) {
	// ComputeCapabilitiesFilter passes no host for it.
	choosy := r.boot("choosy").With("flavorRef", r.NewFlavor(t, "choosy", 512, object{"capabilities:hypervisor_type": "other"}))
	together(t, map[string]func(*testing.T){
		"forced, past the filters": func(t *testing.T) {
			assert.Equal(t, "node3", r.active(t, choosy.With("availability_zone", "nova:node3")).Host)
		},
		"requested, within them": func(t *testing.T) { r.refused(t, choosy.With("host", "node3")) },
		"requested by node": func(t *testing.T) {
			assert.Equal(t, "node3", r.active(t, r.boot("node").With("hypervisor_hostname", "node3.lab.test")).Host)
		},
	})
}
