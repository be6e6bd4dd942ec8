// Package cloudtest runs berth against a real OpenStack: the lab, or any cloud in a
// clouds.yaml. All that a test creates through it is removed when the test ends.
package cloudtest

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Object is a JSON object.
type Object = map[string]any

// Host is a compute host and a Cinder pool that is local to it.
type Host struct{ Name, Pool string }

// Env is one test's view of the cloud.
type Env struct {
	// Member and Stranger are members of two different projects.
	Admin, Member, Stranger *Account
	// Ids of a small flavor, an image, and a network that both projects can use.
	Flavor, Image, Network string
	// Hosts has at least two entries, in name order. It leaves out hosts without a pool.
	Hosts []Host

	prefix string
}

// New signs in and looks at the cloud. When the test ends, it deletes every server,
// server group and volume that has a name made by Name.
func New(t testing.TB) *Env {
	t.Helper()
	e := &Env{
		Admin:    SignIn(t, Setting("ADMIN_CLOUD", "admin")),
		Member:   SignIn(t, Setting("MEMBER_CLOUD", "alice")),
		Stranger: SignIn(t, Setting("STRANGER_CLOUD", "bob")),
		prefix:   "berth-test-" + strings.ToLower(rand.Text()[:8]) + "-",
	}
	e.Flavor = findID(t, e.Member.Nova, "/flavors", "flavors", Setting("FLAVOR", "tiny"))
	e.Image = findID(t, e.Member.Glance, "/v2/images", "images", Setting("IMAGE", "tiny"))
	e.Network = findID(t, e.Member.Neutron, "/v2.0/networks", "networks", Setting("NETWORK", "lab"))
	e.Hosts = findHosts(t, e.Admin)
	t.Cleanup(func() {
		e.DeleteServers(t)
		e.deleteGroups(t)
		e.deleteVolumes(t)
	})
	return e
}

// Name returns a name that marks a resource as this test's.
func (e *Env) Name(suffix string) string { return e.prefix + suffix }

// Setting returns the variable BERTH_TEST_<name>, or the lab's value if it is not set.
func Setting(name, lab string) string { return cmp.Or(os.Getenv("BERTH_TEST_"+name), lab) }

// CloudsYAML returns the path of the file that describes the cloud under test.
func CloudsYAML() string {
	lab := cmp.Or(os.Getenv("LAB_DIR"), filepath.Join(os.TempDir(), "openstack-lab"))
	return Setting("CLOUDS_YAML", filepath.Join(lab, "etc", "clouds.yaml"))
}

// StopService stops one of the cloud's services, such as "cinder-api". The result starts it
// again; if the test does not call that, its clean-up does.
func StopService(t testing.TB, name string) (start func()) {
	t.Helper()
	start = sync.OnceFunc(func() { Control(t, "start", name) })
	t.Cleanup(start)
	Control(t, "down", name)
	return start
}

// NeedLab skips the test on any other cloud.
func NeedLab(t testing.TB, because string) {
	t.Helper()
	if os.Getenv("BERTH_TEST_CLOUDS_YAML") != "" {
		t.Skip("this test needs the lab: " + because)
	}
}

// Reconfigure restarts services of the lab's Nova with more settings, until the test ends.
func Reconfigure(t testing.TB, settings string, services ...string) {
	t.Helper()
	t.Cleanup(func() { Control(t, append([]string{"reconfigure", "off"}, services...)...) })
	Control(t, append([]string{"reconfigure", WriteConf(t, settings)}, services...)...)
}

// WriteConf returns the path of a file with these nova.conf settings.
func WriteConf(t testing.TB, settings string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nova.conf")
	require.NoError(t, os.WriteFile(path, []byte(settings), 0o600))
	return path
}

// Control runs the program that stops, starts and reconfigures the cloud's services.
func Control(t testing.TB, args ...string) {
	t.Helper()
	program := os.Getenv("BERTH_TEST_CONTROL")
	if program == "" {
		require.Empty(t, os.Getenv("BERTH_TEST_CLOUDS_YAML"), "set BERTH_TEST_CONTROL to stop this cloud's services")
		program = filepath.Join(berthtest.Root(t), "test", "lab", "openstack")
	}
	out, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s %s: %s", program, args, out)
}

// named is what every OpenStack resource has.
type named struct{ ID, Name string }

// list returns the array under key in the answer to a GET.
func list[T any](t testing.TB, api berthtest.Client, path, key string) []T {
	t.Helper()
	var items []T
	api.Call(t, http.MethodGet, path, nil).Expect(t, http.StatusOK).DecodeKey(t, key, &items)
	return items
}

// create posts {kind: fields} and returns the id of the new resource.
func create(t testing.TB, api berthtest.Client, path, kind string, fields Object) string {
	t.Helper()
	var answer map[string]named
	api.Must(t, http.MethodPost, path, Object{kind: fields}, &answer)
	return answer[kind].ID
}

func findID(t testing.TB, api berthtest.Client, path, key, name string) string {
	t.Helper()
	query := "?name=" + url.QueryEscape(name)
	if key == "flavors" {
		query = "" // Nova cannot filter these by name.
	}
	items := list[named](t, api, path+query, key)
	i := slices.IndexFunc(items, func(item named) bool { return item.Name == name })
	require.GreaterOrEqual(t, i, 0, "none of the %s is called %q", key, name)
	return items[i].ID
}

// findHosts pairs by exact name, and so does not depend on the matching that is under test.
func findHosts(t testing.TB, admin *Account) []Host {
	t.Helper()
	type service struct{ Host, State, Status string }
	pools := list[named](t, admin.Cinder, "/scheduler-stats/get_pools", "pools")
	var hosts []Host
	for _, s := range list[service](t, admin.Nova, "/os-services?binary=nova-compute", "services") {
		i := slices.IndexFunc(pools, func(pool named) bool { return strings.HasPrefix(pool.Name, s.Host+"@") })
		if i >= 0 && s.State == "up" && s.Status == "enabled" {
			hosts = append(hosts, Host{Name: s.Host, Pool: pools[i].Name})
		}
	}
	require.GreaterOrEqual(t, len(hosts), 2, "too few compute hosts are up and have a Cinder pool of their name")
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts
}
