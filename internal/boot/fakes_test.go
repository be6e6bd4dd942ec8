package boot

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

const (
	ownVolume     = "11111111-1111-4111-8111-111111111111"
	foreignVolume = "22222222-2222-4222-8222-222222222222"
	sharedVolume  = "33333333-3333-4333-8333-333333333333"
	somePort      = "44444444-4444-4444-8444-444444444444"
	hinted        = `"os:scheduler_hints": {"same_host_volume_id": "` + ownVolume + `"}`
)

// body makes a boot with more members of the server, and more beside it.
func body(server string, beside ...string) string {
	if server != "" {
		server = ", " + server
	}
	server = `"server": {"name": "web", "flavorRef": "small"` + server + "}"
	return "{" + strings.Join(append([]string{server}, beside...), ", ") + "}"
}

type fakeCatalog struct{ hoststate.Catalog }

func (fakeCatalog) Flavor(_ context.Context, id string) (*hoststate.Flavor, error) {
	return lookUp(map[string]hoststate.Flavor{
		"small": {ID: "small", VCPUs: 1, MemoryMB: 512},
		"metal": {
			ID:         "metal",
			ExtraSpecs: map[string]string{"resources:VCPU": "0", "resources:MEMORY_MB": "0", "resources:CUSTOM_GOLD": "1"},
		},
		"numa":   {ID: "numa", ExtraSpecs: map[string]string{"hw:numa_nodes": "2"}},
		"shared": {ID: "shared", ExtraSpecs: map[string]string{"hw:cpu_policy": "shared"}},
	}, id)
}

func (fakeCatalog) Image(_ context.Context, id string) (*hoststate.Image, error) {
	return lookUp(map[string]hoststate.Image{
		"plain": {ID: "plain"},
		"snapshot": {
			ID:         "snapshot",
			Properties: map[string]string{"block_device_mapping": `[{"boot_index": 0, "destination_type": "volume"}]`},
		},
	}, id)
}

func (fakeCatalog) Volume(_ context.Context, id string) (*hoststate.Volume, error) {
	return lookUp(map[string]hoststate.Volume{
		ownVolume:     {ID: ownVolume, ProjectID: "alpha", ImageProperties: map[string]string{"hw_architecture": "aarch64"}},
		foreignVolume: {ID: foreignVolume, ProjectID: "beta", Multiattach: true},
		sharedVolume:  {ID: sharedVolume, ProjectID: "alpha", Multiattach: true},
	}, id)
}

func lookUp[T any](known map[string]T, id string) (*T, error) {
	if found, ok := known[id]; ok {
		return &found, nil
	}
	return nil, hoststate.ErrNotFound
}

// fakeScheduler gives the n-th instance the n-th of its hosts.
type fakeScheduler struct {
	hosts    []string
	decision scheduler.Decision
	pools    []scheduler.PoolChoice
	asked    []*scheduler.Request
	// claims maps an instance's id to its host.
	claims map[string]string
}

func (s *fakeScheduler) Schedule(_ context.Context, req *scheduler.Request) (*scheduler.Decision, error) {
	s.asked = append(s.asked, req)
	if req.Count > len(s.hosts) {
		return nil, &scheduler.Error{Code: scheduler.NoValidHost, Message: "node1 is full", Public: "No valid host."}
	}
	decision := s.decision
	decision.Strict = decision.Strict || len(req.Hints[hoststate.HintVolume]) > 0
	decision.Delegated = append(decision.Delegated, req.Delegated...)
	for _, need := range novaonly.Needs(&req.Request) {
		decision.Delegated = append(decision.Delegated, scheduler.Delegation{Name: need.Name})
	}
	decision.Pin = decision.Strict || len(decision.Delegated) == 0
	for i, host := range s.hosts[:req.Count] {
		id := fmt.Sprint("claim-", i+1)
		s.claims[id] = host
		decision.Placements = append(decision.Placements, scheduler.Placement{InstanceID: id, Host: host, Pools: s.pools})
	}
	return &decision, nil
}

func (s *fakeScheduler) HandOver(ctx context.Context, provisional, ids []string) error {
	for i, id := range provisional {
		if ctx.Err() == nil && i < len(ids) {
			s.claims[ids[i]] = s.claims[id]
		}
		if err := s.Release(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (s *fakeScheduler) Release(ctx context.Context, id string) error {
	if ctx.Err() == nil {
		delete(s.claims, id)
	}
	return ctx.Err()
}

type sent struct {
	Create
	requestID string
	Server    object `json:"server"`
	Hints     object `json:"os:scheduler_hints"`
}

// fakeCloud accepts every create, unless reply says otherwise for its number.
type fakeCloud struct {
	reply       func(n int) (*Answer, error)
	reservation []string
	quota       int
	flavorErr   error
	port        Port
	sent        []sent
	deleted     []string
}

func (c *fakeCloud) Create(ctx context.Context, _ *Call, create Create) (*Answer, error) {
	call := sent{Create: create, requestID: requestid.RequestID(ctx)}
	if err := json.Unmarshal(create.Body, &call); err != nil {
		return nil, err
	}
	c.sent = append(c.sent, call)
	if c.reply != nil {
		if answer, err := c.reply(len(c.sent)); answer != nil || err != nil {
			return answer, err
		}
	}
	answer := &Answer{Status: http.StatusAccepted, Header: http.Header{}}
	answer.Body = fmt.Appendf(nil, `{"server": {"id": "server-%d", "adminPass": "pass-%[1]d"}}`, len(c.sent))
	create.Version.SetHeaders(answer.Header)
	return answer, nil
}

func (c *fakeCloud) Delete(_ context.Context, _ *Call, id string) error {
	c.deleted = append(c.deleted, id)
	return nil
}

func (c *fakeCloud) ListReservation(context.Context, *Call, Created) ([]string, error) {
	return c.reservation, nil
}
func (c *fakeCloud) CheckFlavor(context.Context, *Call) error   { return c.flavorErr }
func (c *fakeCloud) Port(context.Context, string) (Port, error) { return c.port, nil }

func (c *fakeCloud) RemainingQuota(context.Context, *Call, *hoststate.Flavor) (int, error) {
	return c.quota, nil
}

func novaRefusal(status int, message string) *Answer {
	return &Answer{Status: status, Header: http.Header{}, Body: fmt.Appendf(nil, `{"fault": {"message": %q}}`, message)}
}

type rig struct {
	*Live
	scheduler *fakeScheduler
	cloud     *fakeCloud
}

func newRig(hosts ...string) *rig {
	r := &rig{scheduler: &fakeScheduler{hosts: hosts, claims: map[string]string{}}, cloud: &fakeCloud{quota: 1 << 20}}
	r.Live = &Live{
		Scheduler: r.scheduler, Catalog: fakeCatalog{}, Cloud: r.cloud, Log: slog.New(slog.DiscardHandler),
		Timeout: time.Hour,
	}
	return r
}

func callOf(t *testing.T, version openstack.Microversion, text string) *Call {
	t.Helper()
	req, err := Parse([]byte(text), version)
	require.NoError(t, err)
	return &Call{Request: req, Token: "token", ProjectID: "alpha"}
}

func (r *rig) try(t *testing.T, version openstack.Microversion, text string) (*Answer, error) {
	t.Helper()
	return r.Boot(t.Context(), callOf(t, version, text))
}

// boot returns the one call that a boot made to Nova.
func (r *rig) boot(t *testing.T, version openstack.Microversion, text string) sent {
	t.Helper()
	_, err := r.try(t, version, text)
	require.NoError(t, err)
	require.Len(t, r.cloud.sent, 1)
	return r.cloud.sent[0]
}

func requireFault(t *testing.T, err error, status int, words string) {
	t.Helper()
	var fault *Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, status, fault.Status, fault.Message)
	require.Contains(t, fault.Message, words)
}
