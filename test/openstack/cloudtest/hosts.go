package cloudtest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// NewestMicroversion returns the minor part of Nova's: 93 for 2.93.
func (e *Env) NewestMicroversion(t testing.TB) int {
	t.Helper()
	var document struct{ Version struct{ Version string } }
	e.Admin.Nova.Must(t, http.MethodGet, "/", nil, &document)
	newest, err := strconv.Atoi(strings.TrimPrefix(document.Version.Version, "2."))
	require.NoError(t, err)
	return newest
}

// NewAggregate puts hosts in an aggregate for as long as the test runs.
func (e *Env) NewAggregate(t testing.TB, name string, metadata Object, hosts ...Host) {
	t.Helper()
	nova := e.Admin.Nova
	var created struct{ Aggregate struct{ ID json.Number } }
	nova.Must(t, http.MethodPost, "/os-aggregates", Object{"aggregate": Object{"name": e.Name(name)}}, &created)
	path := "/os-aggregates/" + created.Aggregate.ID.String()
	t.Cleanup(func() { nova.Must(t, http.MethodDelete, path, nil, nil) })
	nova.Must(t, http.MethodPost, path+"/action", Object{"set_metadata": Object{"metadata": metadata}}, nil)
	for _, host := range hosts {
		nova.Must(t, http.MethodPost, path+"/action", Object{"add_host": Object{"host": host.Name}}, nil)
		t.Cleanup(func() {
			e.DeleteServers(t) // A host with servers cannot leave its zone.
			nova.Must(t, http.MethodPost, path+"/action", Object{"remove_host": Object{"host": host.Name}}, nil)
		})
	}
}

// EnableSecondCell puts the one host of the lab's second cell into service for as long as the test runs.
func (e *Env) EnableSecondCell(t testing.TB) Host {
	t.Helper()
	NeedLab(t, "it has a second cell")
	host := Host{Name: "edge1", Pool: "edge1@lvm#pool"}
	set := func(verb string) {
		e.Admin.Nova.Must(t, http.MethodPut, "/os-services/"+verb, Object{"host": host.Name, "binary": "nova-compute"}, nil)
	}
	t.Cleanup(func() {
		set("disable")
		e.Admin.Cinder.Must(t, http.MethodPut, "/os-services/disable-log-reason",
			Object{"host": host.Backend(), "binary": "cinder-volume", "disabled_reason": "cell2"}, nil)
	})
	set("enable")
	e.EnableBackend(t, host)
	berthtest.Eventually(t, "the second cell's host is in service", func() error {
		return none(slices.DeleteFunc([]Host{host}, func(h Host) bool { return slices.Contains(findHosts(t, e.Admin), h) }))
	})
	return host
}

// Backend names the host's cinder-volume.
func (h Host) Backend() string {
	backend, _, _ := strings.Cut(h.Pool, "#")
	return backend
}

// VolumeService is the state of a cinder-volume.
type VolumeService struct {
	Status string
	Reason string `json:"disabled_reason"`
	Frozen bool
}

// VolumeService reads the host's.
func (e *Env) VolumeService(t testing.TB, host Host) VolumeService {
	t.Helper()
	var services []VolumeService
	e.Admin.Cinder.Call(t, http.MethodGet, "/os-services?binary=cinder-volume&host="+url.QueryEscape(host.Backend()), nil).
		DecodeKey(t, "services", &services)
	require.Len(t, services, 1)
	return services[0]
}

// EnableBackend enables the host's cinder-volume by a thaw, since "enable" does nothing in Cinder 29.0.0.
func (e *Env) EnableBackend(t testing.TB, host Host) {
	t.Helper()
	service := e.VolumeService(t, host)
	if service.Status == "enabled" {
		return
	}
	if !service.Frozen {
		e.Admin.Cinder.Must(t, http.MethodPut, "/os-services/freeze", Object{"host": host.Backend()}, nil)
	}
	e.Admin.Cinder.Must(t, http.MethodPut, "/os-services/thaw", Object{"host": host.Backend()}, nil)
}

// Allocations returns what Placement holds for a server, by resource provider.
func (e *Env) Allocations(t testing.TB, serverID string) (held map[string]struct{ Resources map[string]int }) {
	t.Helper()
	e.Admin.Placement.Call(t, http.MethodGet, "/allocations/"+serverID, nil).Expect(t, http.StatusOK).DecodeKey(t, "allocations", &held)
	return held
}

// FreeMemoryMB returns how much more memory Placement would allocate on a host.
func (e *Env) FreeMemoryMB(t testing.TB, host Host) int {
	t.Helper()
	type hypervisor struct {
		ID      string
		Service struct{ Host string }
	}
	nodes := list[hypervisor](t, Microversion(e.Admin.Nova, "2.53"), "/os-hypervisors/detail", "hypervisors")
	node := nodes[slices.IndexFunc(nodes, func(h hypervisor) bool { return h.Service.Host == host.Name })]
	var memory struct {
		Total, Reserved float64
		Ratio           float64 `json:"allocation_ratio"`
		Usages          map[string]int
	}
	e.Admin.Placement.Must(t, http.MethodGet, "/resource_providers/"+node.ID+"/inventories/MEMORY_MB", nil, &memory)
	e.Admin.Placement.Must(t, http.MethodGet, "/resource_providers/"+node.ID+"/usages", nil, &memory)
	return int((memory.Total-memory.Reserved)*memory.Ratio) - memory.Usages["MEMORY_MB"]
}
