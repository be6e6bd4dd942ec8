package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

// rig is a source and the scheduler that it feeds.
type rig struct {
	*Source
	t    testing.TB
	sink *scheduler.Scheduler
}

func newRig(t testing.TB, client *rest.RESTClient) *rig {
	chain, _, err := policy.Build(config.Default(), nil, nil)
	require.NoError(t, err)
	quiet := slog.New(slog.DiscardHandler)
	r := &rig{t: t, Source: New(client, Options{RefreshInterval: 10 * time.Millisecond, Logger: quiet, TopologyLabels: "rack,zone"})}
	r.sink = scheduler.New(scheduler.Options{Chain: chain, Catalog: r, Logger: quiet, MaxAge: time.Hour})
	return r
}

// offline has no API server: put and drop stand in for its events.
func offline(t testing.TB, objects ...k.Object) *rig {
	r := newRig(t, nil)
	r.publishAll(r.sink)
	r.put(objects...)
	return r
}

func encode(o k.Object) []byte {
	data, _ := json.Marshal(o) // It is made of maps and lists.
	return data
}

func (r *rig) feedFor(o k.Object) *feed {
	for _, f := range r.feeds {
		if f.group+"/"+f.resource == o.Collection() || f.group+"/namespaces/"+k.Namespace+"/"+f.resource == o.Collection() {
			return f
		}
	}
	panic("nothing watches " + o.Collection())
}

func (r *rig) put(objects ...k.Object) {
	for _, o := range objects {
		if o.UID() == "" {
			o.Set("metadata.uid", "uid-"+o.Name())
		}
		require.NoError(r.t, r.feedFor(o).store.Update(r.feedFor(o).read(encode(o))))
	}
	r.cluster.publish(r.sink.Update, time.Time{})
}

func (r *rig) drop(o k.Object) {
	require.NoError(r.t, r.feedFor(o).store.Delete(r.feedFor(o).read(encode(o))))
	r.cluster.publish(r.sink.Update, time.Time{})
}

func (r *rig) volumes(claims ...string) []hoststate.VolumeRequest {
	volumes, err := r.Volumes(r.t.Context(), &Pod{Namespace: k.Namespace, Claims: claims})
	require.NoError(r.t, err)
	return volumes
}

// nodesFor returns the nodes that a pod with these claims may have.
func (r *rig) nodesFor(claims ...string) (nodes []string) {
	decision, err := r.sink.Probe(r.t.Context(), scheduler.Request{
		Request: hoststate.Request{Volumes: r.volumes(claims...), AnyStatus: true}, Verdicts: true,
		IgnoreHosts: []string{"barred"},
	})
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return nil
	}
	require.NoError(r.t, err)
	for _, verdict := range decision.Hosts {
		if verdict.Passed {
			nodes = append(nodes, verdict.Name)
		}
	}
	slices.Sort(nodes)
	return nodes
}

func (r *rig) pools(node string) (pools []hoststate.Pool) {
	require.NoError(r.t, r.sink.View(func(s *hoststate.Snapshot) {
		for _, pool := range s.Host(node).Pools {
			pools = append(pools, *pool)
		}
	}))
	return pools
}

// generated is a resource whose objects are made when they are listed.
type generated struct {
	count  int
	object func(i int) k.Object
}

// fakeAPI lists in pages. Its watches send nothing, and end when it is told to change.
type fakeAPI struct {
	mu        sync.Mutex
	resources map[string]generated
	down      bool
	changed   chan struct{}
}

func (f *fakeAPI) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	if path.Dir(r.URL.Path) == longhornGroup+"/namespaces/"+k.LonghornNamespace {
		name = "longhorn " + name
	}
	f.mu.Lock()
	resource, down, changed := f.resources[name], f.down, f.changed
	f.mu.Unlock()
	switch query := r.URL.Query(); {
	case down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case query.Has("watch"):
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
			fmt.Fprint(w, `{"type": "ERROR", "object": {"status": "Failure", "reason": "Expired", "code": 410}}`)
		case <-r.Context().Done():
		}
	default:
		from, _ := strconv.Atoi(query.Get("continue"))
		page, to := k.Object{"items": []k.Object{}}.Set("metadata.resourceVersion", "1"), min(from+pageSize, resource.count)
		for i := from; i < to; i++ {
			page["items"] = append(page["items"].([]k.Object), resource.object(i))
		}
		if to < resource.count {
			page.Set("metadata.continue", strconv.Itoa(to))
		}
		_, _ = w.Write(encode(page))
	}
}

// online runs a source against a fake API server until the test ends, and waits until it has loaded.
func online(t testing.TB, resources map[string]generated) (*rig, *fakeAPI) {
	api := &fakeAPI{resources: resources, changed: make(chan struct{})}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL, QPS: -1}))
	require.NoError(t, err)
	r := newRig(t, client)
	var running sync.WaitGroup
	running.Go(func() { _ = r.Run(t.Context(), r.sink) })
	t.Cleanup(running.Wait)
	patience, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	require.NoError(t, r.sink.WaitReady(patience))
	return r, api
}
