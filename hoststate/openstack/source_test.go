package openstack

import (
	"bytes"
	"context"
	"net/http"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

// stepper runs a source one refresh at a time, and is its sink.
type stepper struct {
	hoststate.Sink
	cloud   *hoststate.Cloud
	pending []hoststate.Pending

	begin chan struct{}
	ended chan error
	stop  func()
}

func (s *stepper) Replace(cloud *hoststate.Cloud) { s.cloud = cloud }
func (s *stepper) Pending() []hoststate.Pending   { return s.pending }

func run(t *testing.T, cloud *fakeCloud) *stepper {
	t.Helper()
	s := &stepper{begin: make(chan struct{}), ended: make(chan error, 1)}
	ctx, cancel := context.WithCancel(context.Background())
	pause := func() {
		select {
		case <-s.begin:
		case <-ctx.Done():
		}
	}
	source := cloud.source(t, Options{RefreshInterval: 1, OnRefresh: func(_ time.Duration, err error) { s.ended <- err; pause() }})
	done := make(chan error)
	go func() { pause(); done <- source.Run(ctx, s) }()
	s.stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, <-done) })
	t.Cleanup(s.stop)
	return s
}

func (s *stepper) try() error {
	s.begin <- struct{}{}
	return <-s.ended
}

func (s *stepper) refresh(t *testing.T) *hoststate.Cloud {
	t.Helper()
	require.NoError(t, s.try())
	return s.cloud
}

var faults = map[string]http.HandlerFunc{
	"down":         answer(http.StatusServiceUnavailable, "later"),
	"forbidden":    answer(http.StatusForbidden, "{}"),
	"dropped":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"a web page":   answer(http.StatusOK, "<html>"),
	"cut short":    answer(http.StatusOK, `{"services": [`),
	"empty":        answer(http.StatusOK, ""),
	"null":         answer(http.StatusOK, "null"),
	"empty object": answer(http.StatusOK, "{}"),
	"hollow items": answer(http.StatusOK, `{"resource_providers": [{}], "provider_summaries": {"a": null}, "inventories": {"VCPU": {}},
		"allocations": {"a": {}}, "services": [{}], "hypervisors": [null], "aggregates": [{}], "server_groups": [{}], "migrations": [{}],
		"pools": [{}], "volume": {}, "volume_types": [{}], "volume_type": {}, "server_group": {}, "flavor": {}, "server": {}}`),
}

// faultErrors has a part of the error that each of the faults causes.
var faultErrors = map[string]string{
	"down": "answered 503", "forbidden": "answered 403", "dropped": "EOF", "a web page": "invalid character",
	"cut short": "unexpected EOF", "empty": "EOF", "null": "unusable answer", "empty object": "unusable answer",
	"hollow items": "unusable answer",
}

func TestAFailedRefreshPublishesNothingAndTheNextCatchesUp(t *testing.T) {
	for _, path := range []string{
		"/placement/resource_providers", "/placement/allocation_candidates",
		"/placement/resource_providers/" + id(0) + "/inventories", "/placement/resource_providers/" + id(0) + "/allocations",
		"/compute/v2.1/os-services", "/compute/v2.1/os-hypervisors", "/compute/v2.1/os-aggregates",
		"/compute/v2.1/os-server-groups", "/compute/v2.1/os-migrations",
	} {
		for name, fault := range faults {
			t.Run(path+" "+name, func(t *testing.T) {
				cloud := newFakeCloud(1)
				s := run(t, cloud)
				good := s.refresh(t)
				for n := 1; n <= minSummarized; n++ {
					cloud.addHost(n)
				}
				cloud.providers[id(0)].allocate(id(100), map[string]int64{"VCPU": 2})

				cloud.on(path, fault)
				require.ErrorContains(t, s.try(), faultErrors[name])
				require.Same(t, good, s.cloud)
				assert.Zero(t, good.Hosts[0].VCPUs.Used)

				cloud.on(path, nil)
				hosts := s.refresh(t).Hosts
				require.Len(t, hosts, 1+minSummarized)
				assert.Equal(t, []string{id(100)}, hosts[0].Instances)
			})
		}
	}
}

func TestWithoutCinderHostsAreRefreshedAndPoolsKept(t *testing.T) {
	all := map[string]http.HandlerFunc{"silent": hang}
	for name, fault := range faults {
		all[name] = fault
	}
	for name, fault := range all {
		t.Run(name, func(t *testing.T) {
			cloud := newFakeCloud(1)
			s := run(t, cloud)
			pools := s.refresh(t).Pools
			require.Len(t, pools, 1)

			cloud.on("/volume/", fault)
			for n := 1; n <= 2; n++ {
				cloud.providers[id(0)].allocate(id(100+n), map[string]int64{"VCPU": 1})
				assert.EqualValues(t, n, s.refresh(t).Hosts[0].VCPUs.Used)
				assert.Equal(t, pools, s.cloud.Pools)
			}
		})
	}
}

func TestReadFailsWithCinderButNotForTheLackOfIt(t *testing.T) {
	cloud := newFakeCloud(1)
	cloud.on("/volume/", faults["down"])
	_, err := cloud.source(t, Options{}).Read(t.Context())
	require.ErrorContains(t, err, "volume answered 503")

	cloud.noCinder = true
	read, err := cloud.source(t, Options{}).Read(t.Context())
	require.NoError(t, err)
	assert.Len(t, read.Hosts, 1)
	assert.Empty(t, read.Pools)
}

func TestAListingThatNeverEndsIsAnError(t *testing.T) {
	cloud := newFakeCloud(1)
	cloud.on("/compute/v2.1/os-hypervisors", answer(http.StatusOK, `{"hypervisors": [{"id": "a", "service": {"host": "h0"}}]}`))
	assert.ErrorContains(t, run(t, cloud).try(), "a page repeats")
}

func TestRunEndsAmidSilentServicesAndLeavesNoGoroutine(t *testing.T) {
	cloud := newFakeCloud(20)
	asked := make(chan struct{}, 100)
	for _, prefix := range []string{"/volume/", "/compute/", "/placement/resource_providers/"} {
		once := sync.OnceFunc(func() { asked <- struct{}{} })
		cloud.on(prefix, func(w http.ResponseWriter, r *http.Request) { once(); hang(w, r) })
	}
	s := run(t, cloud)
	s.begin <- struct{}{}
	for range 3 {
		<-asked
	}
	running := func() bool {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return strings.Contains(stacks.String(), "openstack.Call.Do")
	}
	require.True(t, running())

	s.stop()
	assert.False(t, running())
	assert.Nil(t, s.cloud)
}
