package cloudtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// Boot is the body of POST /servers. It is a value: With and Hint return changed copies.
type Boot struct {
	Server, Hints Object
	HintsKey      string
}

// Boot returns a request for one small server, valid at every microversion.
func (e *Env) Boot(name string) Boot {
	return Boot{
		Server: Object{
			"name": e.Name(name), "flavorRef": e.Flavor, "imageRef": e.Image,
			"networks": []Object{{"uuid": e.Network}},
		},
		Hints:    Object{},
		HintsKey: "os:scheduler_hints",
	}
}

// With sets a field of the server; nil removes it.
func (b Boot) With(field string, value any) Boot {
	b.Server = maps.Clone(b.Server)
	if b.Server[field] = value; value == nil {
		delete(b.Server, field)
	}
	return b
}

// Hint sets a scheduler hint.
func (b Boot) Hint(name string, value any) Boot {
	b.Hints = maps.Clone(b.Hints)
	b.Hints[name] = value
	return b
}

// Beside asks for the host of a volume.
func (b Boot) Beside(volumeID string) Boot { return b.Hint("same_host_volume_id", volumeID) }

// MarshalJSON gives Nova's wire form.
func (b Boot) MarshalJSON() ([]byte, error) {
	body := Object{"server": b.Server}
	if len(b.Hints) > 0 {
		body[b.HintsKey] = b.Hints
	}
	return json.Marshal(body)
}

// Post sends the request and returns the answer, whatever it is.
func (b Boot) Post(t testing.TB, nova berthtest.Client) berthtest.Response {
	t.Helper()
	return nova.Call(t, http.MethodPost, "/servers", b)
}

// Create sends the request, expects it to be accepted, and returns the server's id.
func (b Boot) Create(t testing.TB, nova berthtest.Client) string {
	t.Helper()
	var server named
	b.Post(t, nova).Expect(t, http.StatusAccepted).DecodeKey(t, "server", &server)
	return server.ID
}

// Server is a server as Nova shows it to an admin.
type Server struct {
	ID, Name, Status string
	Description      string
	Host             string                `json:"OS-EXT-SRV-ATTR:host"`
	TaskState        string                `json:"OS-EXT-STS:task_state"`
	ReservationID    string                `json:"OS-EXT-SRV-ATTR:reservation_id"`
	ProjectID        string                `json:"tenant_id"`
	UserID           string                `json:"user_id"`
	Volumes          []struct{ ID string } `json:"os-extended-volumes:volumes_attached"`
	Fault            struct{ Message string }
}

func (s Server) busy() bool { return s.Status == "BUILD" || s.TaskState != "" }

// adminNova speaks the first microversion that shows every field of Server.
func (e *Env) adminNova() berthtest.Client { return Microversion(e.Admin.Nova, "2.19") }

// Servers lists, by name, this test's servers whose names begin with Name(prefix).
func (e *Env) Servers(t testing.TB, prefix string) []Server {
	t.Helper()
	servers := list[Server](t, e.adminNova(), "/servers/detail?all_tenants=1&name=%5E"+e.Name(prefix), "servers")
	slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	return servers
}

// AwaitServers returns Servers once none is being built or otherwise worked on.
func (e *Env) AwaitServers(t testing.TB, prefix string) (servers []Server) {
	t.Helper()
	berthtest.Eventually(t, "the servers are idle", func() error {
		servers = e.Servers(t, prefix)
		if i := slices.IndexFunc(servers, Server.busy); i >= 0 {
			return fmt.Errorf("still busy: %+v", servers[i])
		}
		return nil
	})
	return servers
}

// AwaitServer returns a server once it is no longer being built or otherwise worked on.
func (e *Env) AwaitServer(t testing.TB, id string) Server {
	t.Helper()
	var server Server
	berthtest.Eventually(t, "the server is idle", func() error {
		server = Server{}
		e.adminNova().Call(t, http.MethodGet, "/servers/"+id, nil).Expect(t, http.StatusOK).DecodeKey(t, "server", &server)
		if server.busy() {
			return fmt.Errorf("still busy: %+v", server)
		}
		return nil
	})
	return server
}

// AwaitActive is AwaitServer, and ends the test unless the server is then ACTIVE.
func (e *Env) AwaitActive(t testing.TB, id string) Server {
	t.Helper()
	server := e.AwaitServer(t, id)
	require.Equal(t, "ACTIVE", server.Status, "%+v", server)
	return server
}

// NewGroup creates a server group and returns its id.
func (e *Env) NewGroup(t testing.TB, owner *Account, policy string) string {
	t.Helper()
	return create(t, Microversion(owner.Nova, "2.15"), "/os-server-groups", "server_group",
		Object{"name": e.Name(policy), "policies": []string{policy}})
}

// NewFlavor creates a public flavor with one vCPU, 1 GB of disk and this much RAM, and returns its id.
// Extra specs may follow.
func (e *Env) NewFlavor(t testing.TB, name string, ramMB int, specs ...Object) string {
	t.Helper()
	id := create(t, e.Admin.Nova, "/flavors", "flavor", Object{"name": e.Name(name), "vcpus": 1, "ram": ramMB, "disk": 1})
	t.Cleanup(func() { e.Admin.Nova.Must(t, http.MethodDelete, "/flavors/"+id, nil, nil) })
	for _, more := range specs {
		e.Admin.Nova.Must(t, http.MethodPost, "/flavors/"+id+"/os-extra_specs", Object{"extra_specs": more}, nil)
	}
	return id
}

// DeleteServers lets builds finish first: an interrupted one can leave a port or an attachment.
func (e *Env) DeleteServers(t testing.TB) {
	t.Helper()
	servers := e.AwaitServers(t, "")
	require.NoError(t, berthtest.Parallel(len(servers), 4, func(i int) error {
		return e.Admin.Nova.Try(http.MethodDelete, "/servers/"+servers[i].ID, nil, nil)
	}))
	berthtest.Eventually(t, "the test's servers are gone", func() error {
		return e.NoServers(t, "", "")
	})
}

// NoServers says whether Servers would list none that also match a query, such as "&status=BUILD".
// It costs Nova far less than Servers does, and pauses for longer the more there are.
func (e *Env) NoServers(t testing.TB, prefix, query string) error {
	t.Helper()
	servers := list[named](t, e.Admin.Nova, "/servers?all_tenants=1&name=%5E"+e.Name(prefix)+query, "servers")
	time.Sleep(min(time.Duration(len(servers))*200*time.Millisecond, 2*time.Second))
	return none(servers)
}

func (e *Env) deleteGroups(t testing.TB) {
	t.Helper()
	for _, group := range list[named](t, e.Admin.Nova, "/os-server-groups?all_projects=1", "server_groups") {
		if strings.HasPrefix(group.Name, e.prefix) {
			e.Admin.Nova.Must(t, http.MethodDelete, "/os-server-groups/"+group.ID, nil, nil)
		}
	}
}

func none[T any](items []T) error {
	if len(items) > 0 {
		return fmt.Errorf("%d left, such as %+v", len(items), items[0])
	}
	return nil
}
