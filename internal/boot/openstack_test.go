package boot

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// cloudWith gives Berth the tokens service-1, service-2… and this Nova.
func cloudWith(t *testing.T, nova http.HandlerFunc) (OpenStack, *httptest.Server) {
	t.Helper()
	var logins atomic.Int32
	keystone := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Subject-Token", fmt.Sprint("service-", logins.Add(1)))
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": {"expires_at": %q}}`, time.Now().Add(24*time.Hour).Format(time.RFC3339))
	}))
	server := httptest.NewServer(nova)
	t.Cleanup(keystone.Close)
	t.Cleanup(server.Close)
	session, err := openstack.New(
		openstack.Credentials{Auth: gophercloud.AuthOptions{IdentityEndpoint: keystone.URL, UserID: "berth", Password: "p"}},
		openstack.Options{NovaURL: server.URL},
	)
	require.NoError(t, err)
	return OpenStack{Session: session}, server
}

func TestTheServiceTokenGoesOnlyWithACreateThatAsksForIt(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Service-Token") == "service-1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, r.URL.Path, r.Header["X-Auth-Token"], r.Header["X-Service-Token"],
			r.Header.Values(openstack.LegacyVersionHeader))
	})
	call := &Call{
		Token: "member", ProjectID: "alpha", ProjectInPath: true, Header: http.Header{"X-Service-Token": {"callers"}},
	}

	answer, err := cloud.Create(t.Context(), call, Create{Version: 74, ServiceToken: true})
	require.NoError(t, err)
	assert.Equal(t, "/v2.1/alpha/servers[member] [service-2] [2.74]", string(answer.Body),
		"a refused service token is renewed")

	answer, err = cloud.Create(t.Context(), call, Create{Version: 1})
	require.NoError(t, err)
	assert.Equal(t, "/v2.1/alpha/servers[member] [callers] [2.1]", string(answer.Body))
}

func TestALostAnswerIsToldFromAnUnsentCreate(t *testing.T) {
	cloud, nova := cloudWith(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := cloud.Create(t.Context(), &Call{}, Create{Body: []byte("{}")})
	assert.ErrorIs(t, err, openstack.ErrNoAnswer)

	nova.Close()
	_, err = cloud.Create(t.Context(), &Call{}, Create{Body: []byte("{}")})
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.NotErrorIs(t, err, openstack.ErrNoAnswer)
}

func TestTheRemainingQuotaIsThatOfTheTightestQuota(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"limits": {"absolute": {"maxTotalInstances": -1, "totalInstancesUsed": 4,
			"maxTotalCores": 20, "totalCoresUsed": 5, "maxTotalRAMSize": 8192, "totalRAMUsed": 0}}}`)
	})
	room, err := cloud.RemainingQuota(t.Context(), &Call{Token: "member"}, &hoststate.Flavor{VCPUs: 4, MemoryMB: 1024})
	require.NoError(t, err)
	assert.Equal(t, 3, room)
}

func TestSiblingsAreListedInPages(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		_, _ = io.WriteString(w, map[string]string{
			"/v2.1/servers/a  ":   `{"server": {"id": "a", "OS-EXT-SRV-ATTR:reservation_id": "r-1"}}`,
			"/v2.1/servers r-1 ":  `{"servers": [{"id": "a"}], "servers_links": [{"rel": "next"}]}`,
			"/v2.1/servers r-1 a": `{"servers": [{"id": "b"}]}`,
			"/v2.1/servers r-1 b": `{"servers": []}`,
		}[r.URL.Path+" "+query.Get("reservation_id")+" "+query.Get("marker")])
	})
	for _, created := range []Created{{ID: "a"}, {ReservationID: "r-1"}} {
		ids, err := cloud.ListReservation(t.Context(), &Call{}, created)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b"}, ids)
	}
}

func TestSiblingsOnOnePageNeedNoSecondAndAreInTheOrderOfTheirNames(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"servers": [{"id": "a", "name": "web-10"}, {"id": "b", "name": "web-9"}]}`)
	})
	ids, err := cloud.ListReservation(t.Context(), &Call{}, Created{ReservationID: "r-1", Count: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "a"}, ids)
}

func TestALimitOfZeroIsLeftToNova(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"limits": {"absolute": {"maxTotalInstances": 10, "totalInstancesUsed": 4,
			"maxTotalCores": 0, "totalCoresUsed": 5, "maxTotalRAMSize": 0, "totalRAMUsed": 512}}}`)
	})
	room, err := cloud.RemainingQuota(t.Context(), &Call{Token: "member"}, &hoststate.Flavor{VCPUs: 4, MemoryMB: 1024})
	require.NoError(t, err)
	assert.Equal(t, 6, room)
}

func TestNovasNewestMicroversionIsReadOnce(t *testing.T) {
	var calls atomic.Int32
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		assert.Equal(t, "/v2.1/", r.URL.Path)
		_, _ = io.WriteString(w, `{"version": {"min_version": "2.1", "version": "2.104"}}`)
	})
	for range 2 {
		newest, err := cloud.Session.NewestMicroversion(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 104, newest)
	}
	assert.EqualValues(t, 1, calls.Load())
}

// The fake Keystone's tokens have no project.
func TestARefusalOfAnAccountWithoutAProjectSaysSo(t *testing.T) {
	cloud, _ := cloudWith(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	_, err := cloud.ListReservation(t.Context(), &Call{}, Created{ID: "a"})
	require.ErrorIs(t, err, openstack.ErrNoProject)
	assert.Equal(t, http.StatusForbidden, openstack.Status(err))

	err = cloud.Delete(t.Context(), &Call{Token: "member"}, "a")
	require.Equal(t, http.StatusForbidden, openstack.Status(err))
	assert.NotErrorIs(t, err, openstack.ErrNoProject, "the caller's own token was refused")
}

// buildingNova lists servers as Nova does: first the build requests, and then the cells. A marker that is
// found among the build requests is dropped, so the cells are then listed from their start.
type buildingNova struct {
	// Both lists have the newest first. A server is in both while nova-conductor works on it.
	requests, cell []string
	limit          int
	// step runs after each answer.
	step func(*buildingNova)
}

func (n *buildingNova) serve(w http.ResponseWriter, r *http.Request) {
	requests, cell, marker := n.requests, n.cell, r.URL.Query().Get("marker")
	if at := slices.Index(requests, marker); at >= 0 || marker == "" {
		requests = requests[at+1:]
	} else {
		requests, cell = nil, cell[slices.Index(cell, marker)+1:]
	}
	var items []string
	for all := slices.Concat(requests, cell); len(all) > 0 && len(items) < n.limit; all = all[1:] {
		items = append(items, fmt.Sprintf(`{"id": %q, "name": %[1]q}`, all[0]))
	}
	for i := len(items) - 1; i >= 0; i-- {
		if slices.Index(items, items[i]) < i {
			items = slices.Delete(items, i, i+1)
		}
	}
	var links string
	if len(items) == n.limit {
		links = `, "servers_links": [{"rel": "next"}]`
	}
	fmt.Fprintf(w, `{"servers": [%s]%s}`, strings.Join(items, ","), links)
	if n.step != nil {
		n.step(n)
	}
}

func TestServersAreListedOnceEachWhileTheyReachTheirCells(t *testing.T) {
	all := []string{"e", "d", "c", "b", "a"}
	reachCell := func(n *buildingNova) { n.cell = all }
	leaveRequests := func(n *buildingNova) { n.requests = n.requests[:max(len(n.requests)-1, 0)] }
	for name, nova := range map[string]buildingNova{
		"one page":                 {requests: all, limit: 1000, step: reachCell},
		"several pages":            {requests: all, limit: 2, step: reachCell},
		"in both":                  {requests: all, cell: all, limit: 2},
		"leaving the requests":     {requests: all, cell: all, limit: 2, step: leaveRequests},
		"older ones are in a cell": {requests: all[:2], cell: all, limit: 2},
	} {
		// With Count 0 the listing is read to its end, as all other listings of servers are.
		for _, count := range []int{5, 0} {
			t.Run(fmt.Sprint(name, count), func(t *testing.T) {
				t.Parallel()
				nova, answers := nova, 0
				cloud, _ := cloudWith(t, func(w http.ResponseWriter, r *http.Request) {
					if answers++; answers == 8 {
						nova.requests, nova.cell = nil, all
					}
					nova.serve(w, r)
				})
				ids, err := cloud.ListReservation(t.Context(), &Call{}, Created{ReservationID: "r-1", Count: count})
				require.NoError(t, err)
				assert.Equal(t, []string{"a", "b", "c", "d", "e"}, ids)
			})
		}
	}
}
