package extender

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/report/metrics"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/store"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

// fakeCluster has these claims, and notes which pods were woken.
type fakeCluster struct {
	claims  map[string]hoststate.VolumeRequest
	woken   []string
	wakeErr error

	mu       sync.Mutex
	arrivals []kubernetes.Arrival
	grown    chan struct{}
}

func (c *fakeCluster) Arrivals(from int) ([]kubernetes.Arrival, int, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grown = make(chan struct{})
	return slices.Clone(c.arrivals[from:]), len(c.arrivals), c.grown
}

func arrival(name, node string, claims ...string) kubernetes.Arrival {
	return kubernetes.Arrival{Pod: kubernetes.Pod{Namespace: k.Namespace, Name: name, UID: "uid-" + name, Claims: claims}, Node: node}
}

// announce is for a rig whose extender is running.
func (c *fakeCluster) announce(a kubernetes.Arrival) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arrivals = append(c.arrivals, a); c.grown != nil {
		close(c.grown)
		c.grown = nil
	}
}

// bind has the extender see a pod on a node, or with "" that it is gone.
func (r *rig) bind(name, node string, claims ...string) {
	a := arrival(name, node, claims...)
	require.NoError(r.t, r.arrive(r.t.Context(), &a))
}

func (r *rig) follow() {
	var running sync.WaitGroup
	running.Go(func() { r.followArrivals(r.t.Context(), r.fakeCluster, func() { r.leading.Store(true) }) })
	r.t.Cleanup(running.Wait)
}

func (r *rig) scores(body string) map[string]int {
	var list []struct {
		Host  string
		Score int
	}
	require.NoError(r.t, json.Unmarshal(r.post("prioritize", body).Body.Bytes(), &list))
	scores := map[string]int{}
	for _, item := range list {
		scores[item.Host] = item.Score
	}
	return scores
}

func (c *fakeCluster) Volumes(_ context.Context, pod *kubernetes.Pod) (volumes []hoststate.VolumeRequest, _ error) {
	for _, name := range pod.Claims {
		v, known := c.claims[name]
		if !known {
			return nil, fmt.Errorf("%s: %w", name, hoststate.ErrNotFound)
		}
		volumes = append(volumes, v)
	}
	return volumes, nil
}

func (c *fakeCluster) Refused(string) []kubernetes.Pod { return nil }

func (c *fakeCluster) Wake(_ context.Context, pod *kubernetes.Pod) error {
	if c.wakeErr == nil {
		c.woken = append(c.woken, pod.Name)
	}
	return c.wakeErr
}

var (
	// As in the source, like disks share their capabilities, and every volume has a type.
	capabilities = map[string]any{"storage": "v1", "disk_tags": map[string]any{"ssd": "yes"}}
	onSSD        = &hoststate.VolumeType{ExtraSpecs: map[string]string{"storage": "v1", "capabilities:disk_tags:ssd": "yes"}}
)

func fresh(mode hoststate.Locality, id string) hoststate.VolumeRequest {
	return hoststate.VolumeRequest{NewID: id, SizeGB: 40, Locality: mode, Type: onSSD}
}

func existing(mode hoststate.Locality, nodes ...string) hoststate.VolumeRequest {
	v := &hoststate.Volume{ID: "volume", SizeGB: 40, Follows: true, Host: nodes[0] + "@longhorn#0"}
	for _, node := range nodes[1:] {
		v.Replicas = append(v.Replicas, node+"@longhorn#0")
	}
	return hoststate.VolumeRequest{ID: v.ID, Existing: v, Locality: mode, Type: onSSD}
}

func node(name string, disksGB ...float64) hoststate.HostUpdate {
	update := hoststate.HostUpdate{Host: hoststate.Host{Name: name}}
	for i, gb := range disksGB {
		update.Pools = append(update.Pools, hoststate.Pool{
			Name: fmt.Sprintf("%s@longhorn#%d", name, i), Total: hoststate.GB(gb), Free: hoststate.GB(gb),
			Limits: &hoststate.PoolLimits{PromiseGB: gb}, Capabilities: capabilities,
		})
	}
	return update
}

type rig struct {
	*Extender
	*fakeCluster
	t      testing.TB
	router *api.Router
	// placed lists the hosts of the recorded decisions that were no dry runs.
	placed chan string
}

// newRig has no host state unless it is given nodes. tables may be nil.
func newRig(t testing.TB, tables store.Tables, claims map[string]hoststate.VolumeRequest, nodes ...hoststate.HostUpdate) *rig {
	chain, _, err := policy.Build(config.Default(), nil, nil)
	require.NoError(t, err)
	quiet := slog.New(slog.DiscardHandler)
	placed := make(chan string, 10)
	s := scheduler.New(scheduler.Options{
		Chain: chain, Store: tables, Logger: quiet, MaxAge: time.Hour, ClaimTTL: time.Hour,
		Observe: func(o scheduler.Outcome) {
			if o.Err == nil && !o.Request.DryRun {
				select {
				case placed <- o.Decision.Placements[0].Host:
				default:
				}
			}
		},
	})
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(t.Context()) })
	t.Cleanup(running.Wait)
	if nodes != nil {
		s.Replace(&hoststate.Cloud{Live: true, DataFollows: true, ObservedAt: time.Now()})
		s.Update(hoststate.Change{Hosts: nodes})
		require.NoError(t, s.WaitReady(t.Context()))
	}
	r := &rig{t: t, fakeCluster: &fakeCluster{claims: claims}, placed: placed}
	r.Extender = New(s, r.fakeCluster, quiet)
	r.leading.Store(true)
	r.router = api.NewRouter(api.Options{Log: quiet, Metrics: metrics.New(), Ready: s.Ready, MaxConcurrent: 64, Timeout: time.Minute})
	r.Mount(r.router.Public)
	return r
}

func pod(name string, claims ...string) k.Object {
	return k.Pod(name, "", claims...).Set("metadata.uid", "uid-"+name)
}

func byName(pod k.Object, nodes ...string) string {
	return toJSON(k.Map{"Pod": pod, "Nodes": nil, "NodeNames": append([]string{}, nodes...)})
}

func toJSON(v any) string {
	data, _ := json.Marshal(v) // It is made of maps and lists.
	return string(data)
}

func (r *rig) post(verb, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	r.router.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/extender/"+verb, strings.NewReader(body)))
	return answer
}

// filtered is an answer as kube-scheduler reads it.
type filtered struct {
	Nodes                      *struct{ Items []k.Object }
	NodeNames                  []string
	FailedAndUnresolvableNodes map[string]string
	Error                      string
}

func (r *rig) filtered(body string) (answer filtered) {
	recorded := r.post("filter", body)
	require.Equal(r.t, http.StatusOK, recorded.Code, recorded.Body)
	require.NoError(r.t, json.Unmarshal(recorded.Body.Bytes(), &answer))
	return answer
}
