//go:build openstack

// Package novarpc tests Berth in place of nova-scheduler. Clients talk straight to Nova.
package novarpc

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

// stopped says that nova-scheduler is. It stays so from one test to the next, since a start takes seconds.
var stopped bool

func TestMain(m *testing.M) {
	code := m.Run()
	if stopped {
		if out, err := exec.Command("../../lab/openstack", "shim", "off").CombinedOutput(); err != nil {
			fmt.Printf("starting nova-scheduler: %v: %s\n", err, out)
			code = 1
		}
	}
	os.Exit(code)
}

func stopNovaScheduler(t *testing.T) {
	if !stopped {
		stopped = true
		cloudtest.Control(t, "down", "nova-scheduler")
	}
}

func startNovaScheduler(t *testing.T) {
	if stopped {
		cloudtest.Control(t, "shim", "off") // Unlike start, it waits until the scheduler listens.
		stopped = false
	}
}

type rig struct {
	*cloudtest.Env
	berth *cloudtest.Berth
}

func newRig(t *testing.T) *rig {
	cloudtest.NeedLab(t, "Berth joins its RabbitMQ and reads its databases")
	return &rig{Env: cloudtest.New(t)}
}

// serving is newRig with Berth in nova-scheduler's place.
func serving(t *testing.T, config berthtest.Config) *rig {
	r := newRig(t)
	r.serve(t, r.NewScheduler(t, config))
	return r
}

// serve has the servers deleted before Berth stops: a node fails to delete one while no scheduler listens.
func (r *rig) serve(t *testing.T, berth *cloudtest.Berth) {
	stopNovaScheduler(t)
	r.berth = berth
	berth.StartOnBroker(t)
	t.Cleanup(func() { r.DeleteServers(t) })
}

func slow(t *testing.T) {
	if cloudtest.Setting("SLOW", "") == "" {
		t.Skip("this restarts a service that takes long; set BERTH_TEST_SLOW")
	}
}

// together runs subtests side by side, however few the cores.
func together(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}

// boot asks for a server without a port, which is much quicker.
func (r *rig) boot(name string) cloudtest.Boot { return r.Boot(name).With("networks", "none") }

func nova(as *cloudtest.Account) berthtest.Client { return cloudtest.Microversion(as.Nova, "2.74") }

// active boots a server as the member, or as the admin if it names a host.
func (r *rig) active(t *testing.T, boot cloudtest.Boot) cloudtest.Server {
	t.Helper()
	return r.AwaitActive(t, r.create(t, boot))
}

func (r *rig) create(t *testing.T, boot cloudtest.Boot) string {
	t.Helper()
	zone, _ := boot.Server["availability_zone"].(string)
	if boot.Server["host"] != nil || boot.Server["hypervisor_hostname"] != nil || strings.Contains(zone, ":") {
		return boot.Create(t, nova(r.Admin))
	}
	return boot.Create(t, nova(r.Member))
}

// refused returns the fault of a server that found no host.
func (r *rig) refused(t *testing.T, boot cloudtest.Boot) string {
	t.Helper()
	server := r.AwaitServer(t, r.create(t, boot))
	r.assertRefused(t, server)
	return server.Fault.Message
}

func (r *rig) assertRefused(t *testing.T, server cloudtest.Server) {
	t.Helper()
	assert.Equal(t, "ERROR", server.Status, "%+v", server)
	assert.Regexp(t, `^No valid host was found\. \S`, server.Fault.Message)
	assert.NotRegexp(t, `node\d|edge\d`, server.Fault.Message)
	assert.Empty(t, r.Allocations(t, server.ID))
}

// burst sends a request for each server at once, and returns the servers in that order when all are idle.
func (r *rig) burst(t *testing.T, name string, count int, boot func(i int) cloudtest.Boot) []cloudtest.Server {
	t.Helper()
	require.NoError(t, berthtest.Parallel(count, 16, func(i int) error {
		return nova(r.Member).Try(http.MethodPost, "/servers", boot(i).With("name", r.Name(fmt.Sprintf("%s-%02d", name, i))), nil)
	}))
	servers := r.built(t, name+"-")
	require.Len(t, servers, count)
	return servers
}

// built is AwaitServers, but leaves the lab's cores to the builds.
func (r *rig) built(t *testing.T, prefix string) []cloudtest.Server {
	t.Helper()
	berthtest.Eventually(t, "the servers are built", func() error { return r.NoServers(t, prefix, "&status=BUILD") })
	return r.AwaitServers(t, prefix)
}

func each(boot cloudtest.Boot) func(int) cloudtest.Boot {
	return func(int) cloudtest.Boot { return boot }
}

// byHost counts the servers that are active. The others must have been refused.
func (r *rig) byHost(t *testing.T, servers []cloudtest.Server) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, server := range servers {
		if server.Status == "ACTIVE" {
			counts[server.Host]++
		} else {
			r.assertRefused(t, r.AwaitServer(t, server.ID)) // Zed's listing lacks the faults of cell0.
		}
	}
	return counts
}

func (r *rig) onEachHost(count int) map[string]int {
	counts := map[string]int{}
	for _, host := range r.Hosts {
		counts[host.Name] = count
	}
	return counts
}

// held returns a consumer's amounts of one class, by the provider's name up to any dot.
func (r *rig) held(t *testing.T, consumer, class string) map[string]int {
	t.Helper()
	amounts := map[string]int{}
	for id, allocation := range r.Allocations(t, consumer) {
		if amount := allocation.Resources[class]; amount > 0 {
			var provider struct{ Name string }
			r.Admin.Placement.Must(t, http.MethodGet, "/resource_providers/"+id, nil, &provider)
			name, _, _ := strings.Cut(provider.Name, ".")
			amounts[name] = amount
		}
	}
	return amounts
}

// builds counts the hosts that tried to build a server.
func (r *rig) builds(t *testing.T, id string) int {
	t.Helper()
	var actions []struct {
		ID string `json:"request_id"`
	}
	path := "/servers/" + id + "/os-instance-actions"
	r.Admin.Nova.Call(t, http.MethodGet, path, nil).DecodeKey(t, "instanceActions", &actions)
	require.Len(t, actions, 1)
	return strings.Count(string(r.Admin.Nova.Call(t, http.MethodGet, path+"/"+actions[0].ID, nil).Body), "do_build_and_run_instance")
}

// audit has Nova look for allocations that belong to no server or migration.
func audit(t *testing.T) {
	t.Helper()
	out, err := exec.Command(cloudtest.LabFile("bin/nova-manage"), "placement", "audit", "--verbose").CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func only(t *testing.T, counts map[string]int) string {
	t.Helper()
	require.Len(t, counts, 1)
	return slices.Collect(maps.Keys(counts))[0]
}
