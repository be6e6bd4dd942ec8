//go:build faults

package faults

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth/berth/test/berthtest"
)

const (
	provider    = "00000000-0000-4000-8000-0000000000aa"
	fakeFlavor  = `{"id": "1", "name": "small", "vcpus": 1, "ram": 1024, "disk": 1, "extra_specs": {}}`
	fakeVolume  = `{"id": "ID", "size": 1, "os-vol-host-attr:host": "h0@lvm#p", "os-vol-tenant-attr:tenant_id": "p"}`
	fakeAmounts = `{"total": 100000000, "reserved": 0, "allocation_ratio": 1, "max_unit": 100000000, "used": 0}`
	fakeClasses = `{"VCPU": ` + fakeAmounts + `, "MEMORY_MB": ` + fakeAmounts + `, "DISK_GB": ` + fakeAmounts + `}`
)

// answers holds a cloud of one host, by patterns of paths. ID stands for a path's last part.
var answers = map[string]string{
	"/compute/v2.1/os-services": `{"services": [{"host": "h0", "status": "enabled", "state": "up"}]}`,
	"/compute/v2.1/os-hypervisors/detail": `{"hypervisors": [
		{"id": "` + provider + `", "hypervisor_hostname": "h0", "service": {"host": "h0"}}]}`,
	"/compute/v2.1/os-aggregates":    `{"aggregates": []}`,
	"/compute/v2.1/os-server-groups": `{"server_groups": []}`,
	"/compute/v2.1/os-migrations":    `{"migrations": []}`,
	"/compute/v2.1/servers/detail":   `{"servers": []}`,
	"/compute/v2.1/flavors/*":        `{"flavor": ` + fakeFlavor + `}`,

	"/placement/resource_providers": `{"resource_providers": [
		{"uuid": "` + provider + `", "root_provider_uuid": "` + provider + `", "generation": 1}]}`,
	"/placement/resource_providers/*/*": `{"inventories": ` + fakeClasses + `, "traits": [], "aggregates": [], "allocations": {}}`,
	"/placement/allocation_candidates":  `{"provider_summaries": {"` + provider + `": {"resources": ` + fakeClasses + `, "traits": []}}}`,

	"/volume/v3/scheduler-stats/get_pools": `{"pools": [{"name": "h0@lvm#p", "capabilities": {"free_capacity_gb": 10}}]}`,
	"/volume/v3/os-services":               `{"services": [{"host": "h0@lvm", "zone": "nova"}]}`,
	"/volume/v3/volumes/*":                 `{"volume": ` + fakeVolume + `, "volumes": []}`,
}

// fakeCloud is just enough of OpenStack to fail in ways that a real one cannot be made to.
type fakeCloud struct {
	// faults holds the handler that has replaced a service, by its type.
	faults sync.Map
}

func (c *fakeCloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	service := strings.Split(r.URL.Path, "/")[1]
	if fault, broken := c.faults.Load(service); broken {
		_, _ = io.Copy(io.Discard, r.Body)
		fault.(http.HandlerFunc)(w, r)
		return
	}
	if service == "identity" {
		keystone(w, r)
		return
	}
	for pattern, body := range answers {
		if matches, _ := path.Match(pattern, r.URL.Path); matches {
			if r.URL.Query().Has("marker") {
				body = `{"hypervisors": []}`
			}
			_, _ = io.WriteString(w, strings.ReplaceAll(body, `"ID"`, `"`+path.Base(r.URL.Path)+`"`))
			return
		}
	}
	http.NotFound(w, r)
}

// keystone takes every token for an admin's.
func keystone(w http.ResponseWriter, r *http.Request) {
	var catalog []object
	for _, service := range []string{"compute", "placement", "volume"} {
		endpoint := object{"interface": "public", "url": "http://" + r.Host + "/" + service}
		catalog = append(catalog, object{"type": service, "endpoints": []object{endpoint}})
	}
	if r.Method == http.MethodPost {
		w.Header().Set("X-Subject-Token", "service")
		w.WriteHeader(http.StatusCreated)
	}
	_ = json.NewEncoder(w).Encode(object{"token": object{
		"expires_at": time.Now().Add(time.Hour), "catalog": catalog,
		"user": object{"id": "u"}, "project": object{"id": "p"}, "roles": []object{{"name": "admin"}},
	}})
}

// onFakeCloud starts a berth on a healthy cloud, and returns an admin's client.
func onFakeCloud(t *testing.T, config berthtest.Config) (*fakeCloud, *berthtest.Server, berthtest.Client) {
	cloud := &fakeCloud{}
	endpoint := httptest.NewServer(cloud)
	t.Cleanup(endpoint.Close)
	server := berthtest.NewServer(t)
	server.Env = []string{"OS_AUTH_URL=" + endpoint.URL + "/identity/v3", "OS_USER_ID=berth", "OS_PASSWORD=secret", "OS_PROJECT_ID=p"}
	server.Config = config
	server.Start(t)
	// No idle connection, each with its goroutine in berth, is left to blur the count.
	client := berthtest.Client{Base: server.URL(), Transport: &http.Transport{DisableKeepAlives: true}}
	return cloud, server, client.With("X-Auth-Token", "admin")
}
