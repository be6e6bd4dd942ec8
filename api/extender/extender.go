// Package extender serves kube-scheduler's extender protocol. It turns a pod into
// a request and a decision into an answer, and has no placement rules of its own.
package extender

import (
	"context"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/report/doctor/probepod"
	"github.com/berth/berth/internal/scheduler"
)

// maxScore is the top of the protocol's range.
const maxScore = 10

// Cluster is what the extender needs of a [kubernetes.Source].
type Cluster interface {
	Volumes(ctx context.Context, pod *kubernetes.Pod) ([]hoststate.VolumeRequest, error)
	Refused(text string) []kubernetes.Pod
	Wake(ctx context.Context, pod *kubernetes.Pod) error
}

// Extender answers kube-scheduler.
type Extender struct {
	// Forward is nil for a lone replica.
	Forward Forward

	scheduler *scheduler.Scheduler
	cluster   Cluster
	log       *slog.Logger
	leading   atomic.Bool
	// unreachableSince is when forwarding began to fail, in Unix nanoseconds, or 0. askedAt is when it was last tried.
	unreachableSince, askedAt atomic.Int64
	// turn has offers made one after another, so that each counts the one before.
	turn    sync.Mutex
	offers  openOffers
	waiting waitingPods
}

// New returns an extender. Until some replica calls Lead, it gives no room to any pod.
func New(s *scheduler.Scheduler, cluster Cluster, log *slog.Logger) *Extender {
	return &Extender{scheduler: s, cluster: cluster, log: log, waiting: waitingPods{pods: map[string]*waitingPod{}}}
}

// Mount adds the routes to a router that admits only the scheduler.
func (e *Extender) Mount(routes chi.Router) {
	routes.Post("/extender/filter", api.Handle(e.filter))
	routes.Post("/extender/prioritize", api.Handle(e.prioritize))
	routes.Post("/extender/preempt", api.Handle(e.preempt))
}

// request returns nil for a pod that has no volume which bears on its node.
func (e *Extender) request(ctx context.Context, pod *kubernetes.Pod, nodes []string) (*scheduler.Request, error) {
	volumes, err := e.cluster.Volumes(ctx, pod)
	if len(volumes) == 0 {
		return nil, err
	}
	return &scheduler.Request{
		// Kubernetes has applied the pod's tolerations to cordoned and unready nodes.
		Request:     hoststate.Request{ProjectID: pod.Namespace, Volumes: volumes, AnyStatus: true},
		InstanceIDs: []string{pod.UID}, Labels: map[string]string{"pod": pod.Namespace + "/" + pod.Name},
		Hosts: nodes, Chooser: scheduler.ByOwnScore, DryRun: true, Replace: true,
	}, nil
}

// requestNow does not wait for a missing claim: that of a pod which has been seen before was deleted.
func (e *Extender) requestNow(ctx context.Context, pod *kubernetes.Pod, nodes []string) (*scheduler.Request, error) {
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	return e.request(brief, pod, nodes)
}

// bestOffer returns what filter would offer if no other pod were being bound.
func (e *Extender) bestOffer(ctx context.Context, request *scheduler.Request) (*scheduler.Offer, error) {
	decision, err := e.scheduler.Probe(ctx, *request)
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return &scheduler.Offer{}, nil
	} else if err != nil {
		return nil, err
	}
	return decision.Offer, nil
}

func (e *Extender) prioritize(w http.ResponseWriter, r *http.Request) error {
	c, names, err := readCall(r)
	if err != nil {
		return err
	}
	request, err := e.request(r.Context(), c.Pod, names)
	if err != nil {
		return api.Errorf(http.StatusServiceUnavailable, "%v", err)
	}
	plan := &scheduler.Offer{}
	switch open := e.offers.to(c.Pod.UID); {
	case request == nil:
	case e.leftToLeader(w, r):
		return nil
	case open != nil && sameNodes(open, names):
		plan = open.plan
	default:
		if plan, err = e.bestOffer(r.Context(), request); err != nil {
			return err
		}
	}
	writePriorities(w, plan.Hosts, func(i int) int64 { return 1 + int64(math.Round((maxScore-1)*plan.Preference[i])) })
	return nil
}

// sameNodes is quick for the list that filter returned.
func sameNodes(o *offer, names []string) bool {
	return slices.Equal(o.plan.Hosts, names) ||
		len(o.plan.Hosts) == len(names) && !slices.ContainsFunc(names, func(name string) bool { return !o.includes(name) })
}

// preempt keeps the nodes that filter would, so that nothing is evicted in vain.
func (e *Extender) preempt(w http.ResponseWriter, r *http.Request) error {
	pod, victims, err := readPreemption(r)
	if err != nil {
		return err
	}
	names := slices.AppendSeq([]string{}, maps.Keys(victims))
	request, err := e.request(r.Context(), pod, names)
	if err != nil {
		return api.Errorf(http.StatusServiceUnavailable, "%v", err)
	}
	if probepod.HasName(pod.Name) || e.waiting.isPostponed(pod.UID) {
		clear(victims)
	} else if request != nil {
		if e.leftToLeader(w, r) {
			return nil
		}
		plan, err := e.bestOffer(r.Context(), request)
		if err != nil {
			return err
		}
		kept := setOf(plan.Hosts)
		maps.DeleteFunc(victims, func(name string, _ metaVictims) bool { return !kept[name] })
		if len(kept) == 0 {
			e.waiting.widen(pod, names)
		}
	}
	api.WriteJSON(w, http.StatusOK, preemption{MetaVictims: victims})
	return nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
