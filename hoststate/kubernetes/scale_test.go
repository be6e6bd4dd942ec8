package kubernetes

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const replicasPerVolume = 3

// fleet is a cluster in which each volume has a claim, a PV, a running pod and three
// replicas, and each node two disks. Names and uids have their real lengths.
type fleet struct{ nodes, volumes int }

func uuid(kind, i int) string   { return fmt.Sprintf("%08x-0000-4000-8000-%012x", kind, i) }
func volumeName(i int) string   { return "pvc-" + uuid(0, i) }
func claimName(i int) string    { return fmt.Sprintf("data-database-%d", i) }
func replicaName(i int) string  { return fmt.Sprintf("%s-r-%08x", volumeName(i/replicasPerVolume), i) }
func (f fleet) on(i int) string { return nodeName(i % f.nodes) }

func (f fleet) storageNode(i int) k.Object {
	replicas := k.Map{}
	for r := i; r < f.volumes*replicasPerVolume; r += f.nodes {
		replicas[replicaName(r)] = 40 * gib
	}
	return k.LonghornNode(nodeName(i), 2000, 2000).Set(diskStatus+"diskUUID", uuid(1, i)).
		Set(diskStatus+"scheduledReplica", replicas).Set(diskStatus+"storageScheduled", len(replicas)*40*gib)
}

func (f fleet) replica(i int) k.Object {
	return k.Replica(volumeName(i/replicasPerVolume), f.on(i)).Set("metadata.name", replicaName(i)).Set("spec.diskID", uuid(1, i%f.nodes))
}

func (f fleet) pod(i int) k.Object {
	return k.Pod(fmt.Sprintf("database-%d", i), "", claimName(i)).Set("metadata.uid", uuid(2, i)).
		Set("spec.nodeName", f.on(i*replicasPerVolume))
}

func (f fleet) resources() map[string]generated {
	return map[string]generated{
		"nodes":             {f.nodes, func(i int) k.Object { return k.Node(nodeName(i)).Set("metadata.uid", uuid(3, i)) }},
		"longhorn nodes":    {f.nodes, f.storageNode},
		"longhorn volumes":  {f.volumes, func(i int) k.Object { return k.LonghornVolume(volumeName(i), "best-effort", 40) }},
		"longhorn replicas": {f.volumes * replicasPerVolume, f.replica},
		"pods":              {f.volumes, f.pod},
		"persistentvolumes": {
			f.volumes, func(i int) k.Object { return k.PV(volumeName(i), claimName(i), "longhorn", k.LonghornDriver, 40) },
		},
		"persistentvolumeclaims": {f.volumes, func(i int) k.Object {
			return selected(k.Claim(claimName(i), "longhorn", 40), f.on(i)).Set("metadata.uid", uuid(0, i)).
				Set("spec.volumeName", volumeName(i))
		}},
	}
}

// BenchmarkSource lists a cluster from a fake API server into a scheduler. It reports
// the heap that stays in use, and times one event from its JSON to the scheduler's state.
func BenchmarkSource(b *testing.B) {
	for _, f := range []fleet{{600, 2500}, {60_000, 250_000}} {
		b.Run(fmt.Sprintf("%d nodes", f.nodes), func(b *testing.B) {
			r, _ := online(b, f.resources())
			require.Len(b, r.nodesFor(claimName(7)), replicasPerVolume)
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)

			feeds, events := f.events(r)
			var took []time.Duration
			for b.Loop() {
				at, began := len(took)%len(events), time.Now()
				_ = feeds[at].store.Update(feeds[at].read(events[at]))
				r.cluster.publish(r.sink.Update, time.Time{})
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)/2].Seconds()*1e6, "median-µs")
			b.ReportMetric(float64(memory.HeapAlloc)/mib, "heap-MiB")
			if peak := peakResidentKiB(); peak > 0 {
				b.ReportMetric(peak/1024, "peak-RSS-MiB")
			}
		})
	}
}

// events change disks, replicas, pods and nodes all over the cluster, and change them back.
func (f fleet) events(r *rig) (feeds []*feed, events [][]byte) {
	for round := range 2 {
		for step := range 500 {
			i := step * f.nodes / 500
			for _, o := range []k.Object{
				f.storageNode(i).Set(diskStatus+"storageAvailable", (1000+round)*gib),
				f.replica(i).Set("spec.evictionRequested", round == 0),
				f.pod(i).Set("metadata.uid", uuid(4+round, i)), k.Node(nodeName(i)).Set("spec.unschedulable", round == 0),
			} {
				feeds, events = append(feeds, r.feedFor(o)), append(events, encode(o))
			}
		}
	}
	return feeds, events
}

// peakResidentKiB is 0 except on Linux.
func peakResidentKiB() (peak float64) {
	status, _ := os.ReadFile("/proc/self/status")
	if found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); found != nil {
		peak, _ = strconv.ParseFloat(string(found[1]), 64)
	}
	return peak
}
