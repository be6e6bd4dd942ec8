//go:build openstack

// Package cinder tests Berth inside cinder-scheduler. Clients talk straight to Nova and Cinder.
package cinder

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

type object = cloudtest.Object

// patient keeps a busy lab from looking like a Berth that is down, and a Berth that fails from going unnoticed.
const patient = "timeout = 50\non_failure = refuse"

type rig struct {
	*cloudtest.Env
	berth *cloudtest.Berth
	// older has the volumes that were there before the test. Those that Nova creates have no name of the test's.
	older []cloudtest.Volume
	// anchors has a 1 GB volume of the member's on each of Hosts.
	anchors map[cloudtest.Host]string
	// Two volume types: the lab's driver fails one, and the other suits every pool but that of the first host.
	brokenType, notOnFirstType string
}

// newRig puts Berth in nova-scheduler's place, and into cinder-scheduler with these settings.
// The test fails if a claim outlives its servers and volumes.
func newRig(t *testing.T, settings string) *rig {
	cloudtest.NeedLab(t, "it pauses builds, and fills pools")
	r := &rig{Env: cloudtest.New(t), anchors: map[cloudtest.Host]string{}}
	require.Len(t, r.Hosts, 3)
	r.older = r.volumes(t)
	r.brokenType = r.NewVolumeType(t, "broken", object{"lab:broken": "true"})
	r.notOnFirstType = r.NewVolumeType(t, "not-on-first", object{"node": "s!= " + r.Hosts[0].Name})
	t.Cleanup(func() {
		cloudtest.Control(t, "shim", "off")
		cloudtest.Control(t, "cinder-shim", "off")
	})
	r.berth = r.NewScheduler(t, nil)
	r.berth.JoinCinder(t, settings)
	cloudtest.Control(t, "down", "nova-scheduler")
	r.berth.StartOnBroker(t)
	t.Cleanup(func() {
		r.DeleteServers(t)
		r.deleteVolumes(t)
		r.berth.AwaitNoClaims(t)
	})
	for _, host := range r.Hosts {
		r.anchors[host] = r.create(t, r.Member, on(host), nil)
	}
	for host, id := range r.anchors {
		r.assertOn(t, host, id)
	}
	return r
}

// useNovaShim moves Berth from nova-scheduler's place to its inside, for the rest of the test.
func (r *rig) useNovaShim(t *testing.T) {
	r.berth.Stop(t)
	r.berth.Config["nova_rpc.mode"] = "off"
	r.berth.Launch(t)
	cloudtest.Control(t, "shim", cloudtest.WriteConf(t, fmt.Sprintf("[berth]\nurl = %s\n%s\n", r.berth.URL(), patient)))
	r.berth.AwaitHost(t, r.Hosts[0])
}

// volumes lists those of every project that came to be during the test.
func (r *rig) volumes(t *testing.T) (volumes []cloudtest.Volume) {
	t.Helper()
	r.Admin.Cinder.Call(t, http.MethodGet, "/volumes/detail?all_tenants=1", nil).Expect(t, http.StatusOK).DecodeKey(t, "volumes", &volumes)
	return slices.DeleteFunc(volumes, func(v cloudtest.Volume) bool {
		return slices.ContainsFunc(r.older, func(old cloudtest.Volume) bool { return old.ID == v.ID })
	})
}

// deleteVolumes keeps asking, because a deleted server's volumes take a moment to detach.
func (r *rig) deleteVolumes(t *testing.T) {
	t.Helper()
	berthtest.Eventually(t, "the test's volumes are gone", func() error {
		volumes := r.volumes(t)
		for _, volume := range volumes {
			if volume.Status != "deleting" {
				r.Admin.Cinder.Call(t, http.MethodDelete, "/volumes/"+volume.ID+"?cascade=true", nil)
			}
		}
		if len(volumes) > 0 {
			return fmt.Errorf("%d are left, such as %+v", len(volumes), volumes[0])
		}
		return nil
	})
}

func (r *rig) host(t *testing.T, name string) cloudtest.Host {
	t.Helper()
	at := slices.IndexFunc(r.Hosts, func(h cloudtest.Host) bool { return h.Name == name })
	require.GreaterOrEqual(t, at, 0, "no host is called %q", name)
	return r.Hosts[at]
}

// together runs subtests side by side, however few the cores.
func together(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}
