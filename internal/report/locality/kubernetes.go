package locality

import (
	"context"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
)

// Cluster is what the report needs of a [kubernetes.Source].
type Cluster interface {
	Placed() []kubernetes.PlacedPod
	StorageOf(*kubernetes.Pod) (volumes []kubernetes.PodVolume, pinned string)
}

// Kubernetes is the [Source] of a cluster: its pods, as namespace/name, with their Longhorn volumes.
// No other driver tells where a volume's data is.
type Kubernetes struct {
	Cluster Cluster
	// Ready fails unless the cluster has been read, and is being followed.
	Ready func() error
}

// Monitor returns a monitor that makes reports when they are asked for. Those of a small cluster are never reused.
func (s Kubernetes) Monitor(hosts Hosts) *Monitor {
	m := NewMonitor(s, hosts, 0)
	m.lifetime = func() time.Duration { return time.Duration(len(m.Latest().Servers)/1000) * lifetimePerThousand }
	return m
}

// Workloads reads only what the source has in memory.
func (s Kubernetes) Workloads(context.Context) (workloads []Workload, _ Feed, _ error) {
	if err := s.Ready(); err != nil {
		return nil, nil, err
	}
	for _, pod := range s.Cluster.Placed() {
		w := Workload{ID: pod.Namespace + "/" + pod.Name, ProjectID: pod.Namespace, Host: pod.Node}
		volumes, _ := s.Cluster.StorageOf(&pod.Pod)
		for i := range volumes {
			v := &volumes[i]
			if w.Volumes = append(w.Volumes, &v.Volume); v.Shared {
				w.Shared = append(w.Shared, v.ID)
			} else if v.Locality == hoststate.LocalityDisabled {
				w.Disabled = append(w.Disabled, v.ID)
			}
		}
		workloads = append(workloads, w)
	}
	return workloads, nil, nil
}
