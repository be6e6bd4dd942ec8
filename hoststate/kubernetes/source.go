// Package kubernetes reads host state from a Kubernetes cluster: its nodes, with
// Longhorn's disks and other drivers' CSIStorageCapacity as their pools, and the
// pods that have claims as their instances. docs/kubernetes.md has the mapping.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/wait"
)

const (
	coreGroup     = "/api/v1"
	storageGroup  = "/apis/storage.k8s.io/v1"
	longhornGroup = "/apis/longhorn.io/v1beta2"
	snapshotGroup = "/apis/snapshot.storage.k8s.io/v1"
)

var errNotLoaded = errors.New("the cluster has not been read yet")

// Options adjust a [Source]. Each has a default.
type Options struct {
	LonghornNamespace string
	// TopologyLabels are the node labels that say which nodes are near each other, nearest first,
	// with commas between. A slice would stop programs that compare Options from compiling.
	TopologyLabels string
	// RefreshInterval is how often the state is reported as current, and a missing Longhorn is looked for again.
	RefreshInterval time.Duration
	// Timeout bounds each call but the watches.
	Timeout time.Duration
	Logger  *slog.Logger
}

// Source follows a cluster. It is a [hoststate.Source] and a [hoststate.Catalog].
type Source struct {
	client  *rest.RESTClient
	options Options
	cluster *cluster
	feeds   []*feed
	loaded  atomic.Bool
}

// New returns a source that reads through a client from [Connect], once it is run.
func New(client *rest.RESTClient, options Options) *Source {
	options.RefreshInterval = cmp.Or(options.RefreshInterval, 5*time.Second)
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	c, within := newCluster(), "namespaces/"+cmp.Or(options.LonghornNamespace, "longhorn-system")+"/"
	pods := feedOf(c.pods, podJSON.reduce, coreGroup, "pods")
	pods.fieldSelector = "status.phase!=Succeeded,status.phase!=Failed"
	s := &Source{client: client, options: options, cluster: c, feeds: []*feed{
		pods,
		feedOf(c.nodes, nodeJSON.reduce, coreGroup, "nodes"),
		feedOf(c.claims, claimJSON.reduce, coreGroup, "persistentvolumeclaims"),
		feedOf(c.persistentVolumes, persistentVolumeJSON.reduce, coreGroup, "persistentvolumes"),
		feedOf(c.classes, classJSON.reduce, storageGroup, "storageclasses"),
		feedOf(c.capacities, capacityJSON.reduce, storageGroup, "csistoragecapacities"),
		feedOf(c.storageNodes, storageNodeJSON.reduce, longhornGroup, within+"nodes"),
		feedOf(c.volumes, volumeJSON.reduce, longhornGroup, within+"volumes"),
		feedOf(c.replicas, replicaJSON.reduce, longhornGroup, within+"replicas"),
		feedOf(c.settings, settingJSON.reduce, longhornGroup, within+"settings"),
	}}
	// An older installation's account may not read these.
	drivers := feedOf(c.csiDrivers, csiDriverJSON.reduce, storageGroup, "csidrivers")
	for _, f := range []*feed{
		drivers,
		feedOf(c.snapshots, snapshotJSON.reduce, snapshotGroup, "volumesnapshots"),
		feedOf(c.backingImages, backingImageJSON.reduce, longhornGroup, within+"backingimages"),
	} {
		f.optional, s.feeds = true, append(s.feeds, f)
	}
	for _, f := range s.feeds {
		if f.client, f.log, f.timeout = client, options.Logger, options.Timeout; f.optional || f.group == longhornGroup {
			f.recheck = options.RefreshInterval
		}
	}
	c.driversHidden, c.topologyLabels = drivers.absent.Load, splitTags(options.TopologyLabels)
	return s
}

// Client returns the client, for those who act on the cluster.
func (s *Source) Client() *rest.RESTClient { return s.client }

// Run publishes the cluster once every resource has been listed, and then each
// change. The state grows old whenever any watch is broken.
func (s *Source) Run(ctx context.Context, sink hoststate.Sink) error {
	ctx = logr.NewContextWithSlogLogger(ctx, s.options.Logger)
	var feeds sync.WaitGroup
	defer feeds.Wait()
	for _, f := range s.feeds {
		feeds.Go(func() { f.run(ctx) })
	}
	for !s.current() {
		if !wait.Sleep(ctx, 10*time.Millisecond) {
			return nil
		}
	}
	s.publishAll(sink)

	heartbeat := time.NewTicker(min(s.options.RefreshInterval, time.Second))
	defer heartbeat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.cluster.changed:
		case <-heartbeat.C:
		}
		var observedAt time.Time
		if s.current() {
			observedAt = time.Now()
		}
		s.cluster.publish(sink.Update, observedAt)
	}
}

// current reports whether every installed resource is being watched. One that was not installed at the last
// list counts as current, as the reflector may wait a minute before it lists again.
func (s *Source) current() bool {
	return !slices.ContainsFunc(s.feeds, func(f *feed) bool { return !f.current.Load() && !f.absent.Load() })
}

func (s *Source) publishAll(sink hoststate.Sink) {
	// This has no time of observation, so the sink is not ready until the hosts have followed.
	sink.Replace(&hoststate.Cloud{Live: true, DataFollows: true, Unknown: []hoststate.Fact{
		hoststate.FactHostIP, hoststate.FactHypervisor, hoststate.FactCPUInfo, hoststate.FactSupportedInstances,
		hoststate.FactIOOps, hoststate.FactFailedBuilds, hoststate.FactMetrics, hoststate.FactStats,
		hoststate.FactTopology, hoststate.FactCells,
	}})
	s.loaded.Store(true)
	s.cluster.publish(sink.Update, time.Now())
	s.options.Logger.Info("loaded the Kubernetes cluster")
}
