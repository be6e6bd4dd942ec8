//go:build openstack

// Package source_test checks hoststate/openstack and internal/openstack against a real OpenStack.
package source_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

func sessionOf(t testing.TB, account *cloudtest.Account, options openstack.Options) *openstack.Session {
	t.Helper()
	t.Setenv("OS_CLIENT_CONFIG_FILE", account.CloudsYAML)
	session, err := openstack.Open(account.Cloud, options)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

func serviceAccount(t testing.TB) *cloudtest.Account {
	t.Helper()
	return cloudtest.SignIn(t, cloudtest.ServiceCloud())
}

func sourceOf(t testing.TB, account *cloudtest.Account) *openstacksource.Source {
	t.Helper()
	return openstacksource.New(sessionOf(t, account, openstack.Options{}), openstacksource.Options{})
}

// watcher runs a source one refresh at a time, and is its sink.
type watcher struct {
	hoststate.Sink
	session *openstack.Session
	cloud   *hoststate.Cloud
	pending []hoststate.Pending
	// calls counts those of the last refresh.
	calls atomic.Int64

	begin chan struct{}
	ended chan error
}

func (w *watcher) Replace(cloud *hoststate.Cloud) { w.cloud = cloud }
func (w *watcher) Pending() []hoststate.Pending   { return w.pending }

func watch(t testing.TB, account *cloudtest.Account) *watcher {
	t.Helper()
	w := &watcher{begin: make(chan struct{}), ended: make(chan error, 1)}
	w.session = sessionOf(t, account, openstack.Options{OnCall: func(openstack.Service, openstack.Outcome, time.Duration) { w.calls.Add(1) }})
	ctx, cancel := context.WithCancel(context.Background())
	pause := func() {
		select {
		case <-w.begin:
		case <-ctx.Done():
		}
	}
	source := openstacksource.New(w.session, openstacksource.Options{
		RefreshInterval: time.Nanosecond,
		OnRefresh:       func(_ time.Duration, err error) { w.ended <- err; pause() },
	})
	done := make(chan error)
	go func() { pause(); done <- source.Run(ctx, w) }()
	t.Cleanup(func() { cancel(); require.NoError(t, <-done) })
	return w
}

func (w *watcher) refresh(t testing.TB) *watcher {
	t.Helper()
	w.calls.Store(0)
	w.begin <- struct{}{}
	require.NoError(t, <-w.ended)
	return w
}

func (w *watcher) host(t testing.TB, name string) hoststate.Host {
	t.Helper()
	i := slices.IndexFunc(w.cloud.Hosts, func(h hoststate.Host) bool { return h.Name == name })
	require.GreaterOrEqual(t, i, 0, "no host %q", name)
	return w.cloud.Hosts[i]
}

func (w *watcher) hostsOf(instance string) (names []string) {
	for _, host := range w.cloud.Hosts {
		if host.HasInstance(instance) {
			names = append(names, host.Name)
		}
	}
	return names
}

func placementOf(env *cloudtest.Env) berthtest.Client {
	return env.Admin.Placement.With("OpenStack-API-Version", "placement 1.36")
}

// allocate gives a new consumer resources, by provider. The result is its id.
func allocate(t testing.TB, env *cloudtest.Env, from map[string]object) string {
	t.Helper()
	id, allocations := uuid.NewString(), object{}
	for provider, resources := range from {
		allocations[provider] = object{"resources": resources}
	}
	placementOf(env).Must(t, http.MethodPut, "/allocations/"+id, object{
		"allocations": allocations, "consumer_generation": nil, "project_id": env.Member.ProjectID, "user_id": env.Member.UserID,
	}, nil)
	t.Cleanup(func() { placementOf(env).Call(t, http.MethodDelete, "/allocations/"+id, nil) })
	return id
}

func deleteServer(t testing.TB, env *cloudtest.Env, id string) {
	t.Helper()
	env.Member.Nova.Must(t, http.MethodDelete, "/servers/"+id, nil, nil)
	berthtest.Eventually(t, "the server and its allocation are gone", func() error {
		var held struct{ Allocations object }
		placementOf(env).Must(t, http.MethodGet, "/allocations/"+id, nil, &held)
		if len(held.Allocations) > 0 || env.Member.Nova.Call(t, http.MethodGet, "/servers/"+id, nil).Status != http.StatusNotFound {
			return errors.New("not yet")
		}
		return nil
	})
}
