package locality

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/match/volumestate"
)

type fakeCloud struct {
	servers []openstack.Server
	volumes []hoststate.Volume
	err     error
	reads   int
	// changedAt is by id. What is not in it has never changed.
	changedAt map[string]time.Time
	// feedErr fails VolumesChangedSince and typeErr VolumeType. listingTakes is how long Volumes lasts.
	feedErr, typeErr error
	listingTakes     time.Duration
	// calls has those that are not for a whole listing.
	calls []string
	mu    sync.Mutex
}

func (c *fakeCloud) Servers(context.Context, string) ([]openstack.Server, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads++
	return slices.Clone(c.servers), nil
}

func (c *fakeCloud) Volumes(context.Context) ([]hoststate.Volume, error) {
	c.mu.Lock()
	defer time.Sleep(c.listingTakes)
	defer c.mu.Unlock()
	return slices.Clone(c.volumes), c.err
}

func (c *fakeCloud) WaitReady(context.Context) error { return nil }

func (c *fakeCloud) View(see func(*hoststate.Snapshot)) error {
	see(&hoststate.NewEditor(&hoststate.Cloud{Hosts: []hoststate.Host{{Name: "a"}, {Name: "b"}}},
		hoststate.Settings{}).Snapshot)
	return nil
}

func (c *fakeCloud) monitor() *Monitor { return NewMonitor(OpenStack{Cloud: c}, c, time.Minute) }

func TestOnlyAVolumeOnAnotherComputeHostIsAway(t *testing.T) {
	cloud := &fakeCloud{
		volumes: []hoststate.Volume{
			{ID: "here", Host: "a@lvm#p", SizeGB: 1},
			{ID: "copied", Host: "b@lvm#p", Replicas: []string{"a@lvm#p"}, SizeGB: 2},
			{ID: "there", Host: "b@lvm#p", SizeGB: 4},
			{ID: "ceph", Host: "b@rbd#rbd", SizeGB: 8},
			{ID: "san", Host: "store@lvm#p", SizeGB: 16},
			{ID: "hidden", HostHidden: true, SizeGB: 32},
		},
		servers: []openstack.Server{
			{ID: "2", Host: "a", VolumeIDs: []string{"here", "there", "deleted"}},
			{ID: "1", Host: "a", VolumeIDs: []string{"copied", "ceph", "san", "hidden"}},
			{ID: "shelved", VolumeIDs: []string{"there"}},
			{ID: "diskless", Host: "b"},
		},
	}
	report, err := cloud.monitor().Report(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Summary{Servers: 2, ServersAway: 1, LocalGB: 3, AwayGB: 4, SharedGB: 8, UnmappedGB: 48}, report.Summary)
	assert.Equal(t, Server{InstanceID: "2", Host: "a", Away: true, AwayGB: 4, Volumes: []Volume{
		{ID: "here", SizeGB: 1, State: volumestate.Local, Pool: "a@lvm#p", Hosts: []string{"a"}},
		{ID: "there", SizeGB: 4, State: volumestate.Away, Pool: "b@lvm#p", Hosts: []string{"b"}},
	}}, report.Servers[1])
}

func TestDataHostsComeFromTheLatestReportAndNeverReadTheCloud(t *testing.T) {
	cloud := &fakeCloud{
		volumes: []hoststate.Volume{
			{ID: "there", Host: "b@lvm#p"}, {ID: "both", Host: "b@lvm#p", Replicas: []string{"a@lvm#p"}},
			{ID: "ceph", Host: "b@rbd#rbd"},
		},
		servers: []openstack.Server{
			{ID: "1", Host: "a", VolumeIDs: []string{"there", "both"}}, {ID: "2", Host: "a", VolumeIDs: []string{"ceph"}},
		},
	}
	monitor := cloud.monitor()
	assert.Nil(t, monitor.DataHosts("1"))
	assert.Zero(t, cloud.reads)

	_, err := monitor.Refresh(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, monitor.DataHosts("1"))
	assert.Nil(t, monitor.DataHosts("2"))
	assert.Nil(t, monitor.DataHosts("unknown"))
}

func TestPagesCoverALargeReportOnce(t *testing.T) {
	cloud := &fakeCloud{volumes: []hoststate.Volume{{ID: "v", Host: "a@lvm#p"}}}
	for i := range 3 * serversPerView {
		cloud.servers = append(cloud.servers,
			openstack.Server{ID: fmt.Sprint(i), Host: []string{"a", "b"}[i%2], VolumeIDs: []string{"v"}})
	}
	report, err := cloud.monitor().Report(t.Context())
	require.NoError(t, err)
	var ids []string
	for marker := ""; ; marker = ids[len(ids)-1] {
		page := report.Page(marker, 100, func(s *Server) bool { return s.Away })
		for _, server := range page {
			ids = append(ids, server.InstanceID)
		}
		if len(page) < 100 {
			break
		}
	}
	assert.Len(t, ids, len(cloud.servers)/2)
	assert.IsIncreasing(t, ids)
}

func TestAnOutageKeepsTheLastReportAndReadersCostTheCloudNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := &fakeCloud{err: errors.New("down")}
		monitor, registry := cloud.monitor(), prometheus.NewPedanticRegistry()
		registry.MustRegister(monitor)
		gauges := func() int {
			families, err := registry.Gather()
			require.NoError(t, err)
			return len(families)
		}
		// The monitor's turn orders this goroutine's use of the cloud with Run's.
		after := func(pause time.Duration, err error) (reads int) {
			time.Sleep(pause)
			monitor.turn <- struct{}{}
			defer func() { <-monitor.turn }()
			cloud.err = err
			return cloud.reads
		}
		go func() { _ = monitor.Run(t.Context(), slog.New(slog.DiscardHandler)) }()
		after(time.Second, nil)
		assert.Zero(t, gauges())

		after(retryInterval, errors.New("down again"))
		first, err := monitor.Report(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 4, gauges())
		assert.Equal(t, 3, after(time.Minute, nil))
		kept, err := monitor.Report(t.Context())
		require.NoError(t, err)
		assert.Same(t, first, kept)
	})
}
