package explain

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
)

const cloud = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}, instances: [vm]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 4096}, disk_gb: {total: 100}}
volume_types:
  - {name: tied, extra_specs: {"berth:data_locality": strict-local}}
volumes:
  - {id: near, host: "a@lvm#p", size_gb: 1}
  - {id: far, host: "b@lvm#p", size_gb: 1}
  - {id: tied, host: "b@lvm#p", size_gb: 1, volume_type: tied}
  - {id: shared, host: "ctl@rbd#rbd", size_gb: 1}
  - {id: elsewhere, host: "store@lvm#p", size_gb: 1}
`

// oneServer is a cloud with just that server, or one that does not answer.
type oneServer struct {
	server Server
	err    error
}

func (o *oneServer) Named(context.Context, string) ([]string, error) { return nil, o.err }

func (o *oneServer) Server(context.Context, string) (*Server, error) {
	if o.err != nil {
		return nil, o.err
	}
	return &o.server, nil
}

func newExplainer(t *testing.T) (Explainer, *oneServer) {
	file, err := inventory.Parse("cloud", []byte(cloud))
	require.NoError(t, err)
	chain, _, err := policy.Build(config.Default(), nil, nil)
	require.NoError(t, err)
	s := scheduler.New(scheduler.Options{Chain: chain, Catalog: file})
	require.NoError(t, file.Run(t.Context(), s))
	nova := &oneServer{server: Server{ID: "vm", Status: "ACTIVE", Host: "a", request: &scheduler.Request{
		InstanceIDs: []string{"vm"}, Request: hoststate.Request{Move: true, Flavor: hoststate.Flavor{VCPUs: 1, MemoryMB: 1}},
	}}}
	return Explainer{Log: decisions.New(decisions.Options{Keep: 10, MaxBytes: 1 << 20}), Servers: nova, Scheduler: s, Catalog: file}, nova
}

func TestAServerIsJudgedNowUnlessARecordAccountsForIt(t *testing.T) {
	e, nova := newExplainer(t)
	judged := func() *decisions.Record {
		x, err := e.Explain(t.Context(), "vm")
		require.NoError(t, err)
		return x.JudgedNow
	}
	assert.Equal(t, "b", judged().Placements[0].Host)
	assert.Empty(t, e.Log.Read(t.Context()).Find(decisions.Query{}, 1), "judging leaves no record")

	e.Log.Add(scheduler.Outcome{Request: nova.server.request})
	assert.Nil(t, judged())
	nova.server.FailedAction = "resize"
	assert.NotNil(t, judged())
	e.Log.Add(scheduler.Outcome{Request: nova.server.request, Err: &scheduler.Error{Code: scheduler.NoValidHost}})
	assert.Nil(t, judged())
}

func TestOnlyItsOwnProjectHasAFailedServerJudged(t *testing.T) {
	e, nova := newExplainer(t)
	request := nova.server.request
	nova.server.Status, nova.server.Host = statusError, ""
	request.ProjectID, request.Move, request.Flavor.MemoryMB = "demo", false, 1<<30
	own, err := e.Own(t.Context(), "demo", "vm")
	require.NoError(t, err)
	assert.Contains(t, own.JudgedNow.Reason, "the nearest host lacks")
	_, err = e.Own(t.Context(), "other", "vm")
	assert.Equal(t, scheduler.NotFound, scheduler.CodeOf(err))
}

func TestRecordsAreShownWhileNovaIsDown(t *testing.T) {
	e, nova := newExplainer(t)
	nova.err = errors.New("no answer")
	_, err := e.Explain(t.Context(), "vm")
	assert.Equal(t, scheduler.Unavailable, scheduler.CodeOf(err))

	e.Log.Add(scheduler.Outcome{Request: nova.server.request})
	x, err := e.Explain(t.Context(), "vm")
	require.NoError(t, err)
	assert.Len(t, x.Decisions, 1)
	assert.Equal(t, []string{"the server could not be looked up: no answer"}, x.Warnings)
}

func TestOnlyARemoteStrictVolumeIsWarnedOf(t *testing.T) {
	e, nova := newExplainer(t)
	warnedOf := func() (volumes []string) {
		for _, id := range []string{"near", "far", "tied", "shared", "elsewhere"} {
			warnings, err := e.Attaching(t.Context(), "vm", id)
			require.NoError(t, err)
			if warnings != nil {
				volumes = append(volumes, id)
			}
		}
		return volumes
	}
	assert.Equal(t, []string{"tied"}, warnedOf())
	nova.server.request.Hints = hoststate.Hints{hoststate.HintLocality: {"strict-local"}}
	assert.Equal(t, []string{"far", "tied", "elsewhere"}, warnedOf())
}

func TestAnEvacuationWarnsBeforeTheHostShowsAsDown(t *testing.T) {
	e, nova := newExplainer(t)
	nova.server.request.BootFromVolume = true
	nova.server.request.Volumes = []hoststate.VolumeRequest{{ID: "near"}, {ID: "far"}, {ID: "shared"}}
	warnings, err := e.Evacuating(t.Context(), "vm")
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0].Message, "volume near is only on a, which is down")
}
