package openstack

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/requestid"
)

type object = map[string]any

// pageSize is below the 1,000 that Nova defaults to, as an operator may set it.
const pageSize = 400

func id(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

type fakeProvider struct {
	root        string
	generation  int
	inventories inventories
	traits      []string
	aggregates  []string
	allocations map[string]map[string]int64
}

func (p *fakeProvider) used(class string) (sum int64) {
	for _, amounts := range p.allocations {
		sum += amounts[class]
	}
	return sum
}

// allocate moves the generation. As in Placement, deleting an allocation does not.
func (p *fakeProvider) allocate(consumer string, amounts map[string]int64) {
	p.allocations[consumer] = amounts
	p.generation++
}

// fakeCloud answers as OpenStack does. Tests change it between refreshes.
type fakeCloud struct {
	providers map[string]*fakeProvider
	// lists holds the answers to listings, by path.
	lists    map[string][]object
	noCinder bool

	mu     sync.Mutex
	faults map[string]http.HandlerFunc
	calls  []string
}

var listKeys = map[string]string{
	"/compute/v2.1/os-services": "services", "/compute/v2.1/os-hypervisors/detail": "hypervisors",
	"/compute/v2.1/os-aggregates": "aggregates", "/compute/v2.1/os-server-groups": "server_groups",
	"/compute/v2.1/os-migrations": "migrations", "/volume/v3/scheduler-stats/get_pools": "pools",
	"/volume/v3/os-services": "services", "/volume/v3/types": "volume_types",
}

func newFakeCloud(hosts int) *fakeCloud {
	c := &fakeCloud{providers: map[string]*fakeProvider{}, lists: map[string][]object{}, faults: map[string]http.HandlerFunc{}}
	for n := range hosts {
		c.addHost(n)
	}
	c.add("/volume/v3/scheduler-stats/get_pools", object{"name": "h0@lvm#pool", "capabilities": object{"free_capacity_gb": 10}})
	c.add("/volume/v3/os-services", object{"host": "h0@lvm", "zone": "east"})
	return c
}

func (c *fakeCloud) add(path string, item object) { c.lists[path] = append(c.lists[path], item) }

func (c *fakeCloud) addProvider(n, root int, all inventories) *fakeProvider {
	c.providers[id(n)] = &fakeProvider{root: id(root), inventories: all, traits: []string{}, allocations: map[string]map[string]int64{}}
	return c.providers[id(n)]
}

func (c *fakeCloud) addHost(n int) {
	name := fmt.Sprint("h", n)
	c.addProvider(n, n, inventories{"VCPU": {8, 0, 4, 8, 1, 1}, "MEMORY_MB": {8192, 512, 1, 8192, 1, 1}, "DISK_GB": {100, 0, 1, 100, 1, 1}})
	c.add("/compute/v2.1/os-services", object{"host": name, "status": "enabled", "state": "up"})
	c.add("/compute/v2.1/os-hypervisors/detail",
		object{"id": id(n), "hypervisor_hostname": name + ".example.org", "service": object{"host": name}})
}

// on answers the paths that begin with prefix by handler; nil takes that back.
func (c *fakeCloud) on(prefix string, handler http.HandlerFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.faults[prefix] = handler; handler == nil {
		delete(c.faults, prefix)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(requestid.Header, "req-fake")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// takeCalls returns the paths asked for since it was last called, logins aside.
func (c *fakeCloud) takeCalls() (calls []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls, c.calls = c.calls, nil
	return calls
}

func (c *fakeCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		c.login(w, r)
		return
	}
	c.mu.Lock()
	c.calls = append(c.calls, r.URL.Path)
	var fault http.HandlerFunc
	for prefix, handler := range c.faults {
		if strings.HasPrefix(r.URL.Path, prefix) {
			fault = handler
		}
	}
	c.mu.Unlock()
	if fault != nil {
		fault(w, r)
	} else if body := c.get(r); body != nil {
		_ = json.NewEncoder(w).Encode(body)
	} else {
		answer(http.StatusNotFound, `{"itemNotFound": {}}`)(w, r)
	}
}

func (c *fakeCloud) login(w http.ResponseWriter, r *http.Request) {
	var catalog []object
	for _, service := range []string{"compute", "placement", "image", "volume"} {
		if service != "volume" || !c.noCinder {
			endpoint := object{"interface": "public", "url": "http://" + r.Host + "/" + service}
			catalog = append(catalog, object{"type": service, "endpoints": []object{endpoint}})
		}
	}
	w.Header().Set("X-Subject-Token", "token")
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(object{"token": object{"expires_at": time.Now().Add(time.Hour), "catalog": catalog}})
}

func (c *fakeCloud) get(r *http.Request) object {
	query := r.URL.Query()
	if key := listKeys[r.URL.Path]; key != "" {
		items := append([]object{}, c.lists[r.URL.Path]...)
		if key == "hypervisors" || key == "server_groups" || key == "volume_types" {
			offset, _ := strconv.Atoi(query.Get("offset"))
			offset += 1 + slices.IndexFunc(items, func(item object) bool { return item["id"] == query.Get("marker") })
			items = items[offset:min(offset+pageSize, len(items))]
		}
		return object{key: items}
	}
	switch path := strings.Split(r.URL.Path, "/")[1:]; {
	case path[0] != "placement":
		return nil
	case path[1] == "allocation_candidates":
		return c.candidates(strings.TrimSuffix(query.Get("resources"), ":1"))
	case len(path) == 2:
		return c.listProviders(strings.TrimPrefix(query.Get("member_of"), "in:"), query.Get("required"), query.Get("in_tree"))
	case c.providers[path[2]] != nil:
		p, held := c.providers[path[2]], object{}
		for consumer, amounts := range p.allocations {
			held[consumer] = object{"resources": amounts}
		}
		used := object{}
		for class := range p.inventories {
			used[class] = p.used(class)
		}
		parts := object{"inventories": p.inventories, "traits": p.traits, "aggregates": p.aggregates, "allocations": held, "usages": used}
		return object{path[3]: parts[path[3]], "resource_provider_generation": p.generation}
	}
	return nil
}

func (c *fakeCloud) listProviders(aggregate, trait, root string) object {
	found := []object{}
	for _, id := range slices.Sorted(maps.Keys(c.providers)) {
		if p := c.providers[id]; (aggregate == "" || slices.Contains(p.aggregates, aggregate)) &&
			(trait == "" || slices.Contains(p.traits, trait)) && (root == "" || p.root == root) {
			entry := object{"uuid": id, "root_provider_uuid": p.root, "parent_provider_uuid": nil, "generation": p.generation}
			if found = append(found, entry); id != p.root {
				entry["parent_provider_uuid"] = p.root
			}
		}
	}
	return object{"resource_providers": found}
}

func (c *fakeCloud) candidates(class string) object {
	fits, found := map[string]bool{}, object{}
	for _, p := range c.providers {
		fits[p.root] = fits[p.root] || p.used(class) < p.inventories[class].capacity()
	}
	for id, p := range c.providers {
		if fits[p.root] {
			resources := object{}
			for class := range p.inventories {
				resources[class] = object{"used": p.used(class)}
			}
			found[id] = object{"resources": resources, "traits": p.traits}
		}
	}
	return object{"provider_summaries": found}
}

// source serves the cloud on loopback until the test ends.
func (c *fakeCloud) source(t *testing.T, options Options) *Source {
	t.Helper()
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	auth := gophercloud.AuthOptions{IdentityEndpoint: server.URL, UserID: "berth", Password: "secret"}
	session, err := openstack.New(openstack.Credentials{Auth: auth}, openstack.Options{Attempts: 1, Timeout: time.Hour})
	require.NoError(t, err)
	t.Cleanup(session.Close)
	options.Logger = slog.New(slog.DiscardHandler)
	return New(session, options)
}
