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

	"github.com/go-chi/chi/v5"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/scheduler"
)

const (
	// maxScore is the top of the protocol's range.
	maxScore = 10
	// alwaysExplained is how many offered nodes get reasons though the pod has a
	// place. Nobody is shown those, and thousands would take the scheduler long to read.
	alwaysExplained = 100
)

// Cluster is what the extender needs of a [kubernetes.Source].
type Cluster interface {
	Volumes(ctx context.Context, pod *kubernetes.Pod) ([]hoststate.VolumeRequest, error)
	Refused(text string) []kubernetes.Pod
	Wake(ctx context.Context, pod *kubernetes.Pod) error
}

// Extender answers kube-scheduler.
type Extender struct {
	scheduler *scheduler.Scheduler
	cluster   Cluster
	log       *slog.Logger
	waiting   waitingPods
}

// New returns an extender. It wakes no pod unless Run is called.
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
		Hosts: nodes, Verdicts: true, PassedOnly: true, Replace: true,
	}, nil
}

func (e *Extender) filter(w http.ResponseWriter, r *http.Request) error {
	c, names, err := readCall(r)
	if err != nil {
		return err
	}
	answer, err := e.hold(r.Context(), c, names)
	if err != nil {
		// The scheduler shows this text and soon tries again. Of an HTTP error it shows only the code.
		answer.Error = "Berth: " + err.Error()
		api.Note(r.Context(), slog.Any("cause", err))
	}
	api.WriteJSON(w, http.StatusOK, answer)
	return nil
}

// hold claims room for the pod. It keeps the nodes that the plan allows.
func (e *Extender) hold(ctx context.Context, c *call, names []string) (filterAnswer, error) {
	request, err := e.request(ctx, c.Pod, names)
	if err != nil {
		return filterAnswer{}, err
	}
	e.waiting.leave(c.Pod.UID, nil)
	if request == nil {
		return c.keepingAll(), nil
	}
	request.Chooser, request.PassedOnly = scheduler.ByOwnScore, len(names) > alwaysExplained
	decision, err := e.scheduler.Schedule(ctx, request)
	switch {
	case scheduler.CodeOf(err) == scheduler.NoValidHost:
		decision = refusedBy(err)
		e.waiting.enter(c.Pod, names)
		// What an earlier attempt held is of no more use.
		if err := e.scheduler.Release(ctx, c.Pod.UID); err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
			return filterAnswer{}, err
		}
	case err != nil:
		return filterAnswer{}, err
	}
	kept := setOf(decision.Allowed)
	answer := c.keeping(names, kept)
	if len(kept) == 0 || !request.PassedOnly {
		answer.FailedAndUnresolvableNodes = reasons(names, kept, decision.Hosts)
	}
	return answer, nil
}

// consider returns the verdicts on the nodes that a pod may have, and holds
// nothing. concerned is false for a pod that may have any.
func (e *Extender) consider(
	ctx context.Context, pod *kubernetes.Pod, nodes []string,
) (_ *scheduler.Decision, concerned bool, _ error) {
	request, err := e.request(ctx, pod, nodes)
	if err != nil {
		return nil, true, api.Errorf(http.StatusServiceUnavailable, "%v", err)
	}
	if request == nil {
		return nil, false, nil
	}
	decision, err := e.scheduler.Probe(ctx, *request)
	if scheduler.CodeOf(err) == scheduler.NoValidHost {
		return &scheduler.Decision{}, true, nil
	}
	return decision, true, err
}

func (e *Extender) prioritize(w http.ResponseWriter, r *http.Request) error {
	c, names, err := readCall(r)
	if err != nil {
		return err
	}
	decision, concerned, err := e.consider(r.Context(), c.Pod, names)
	if err != nil {
		return err
	}
	var passed []scheduler.Verdict
	if concerned {
		passed = decision.Hosts
	}
	writePriorities(w, passed, scale(passed))
	return nil
}

// scale spreads the weights of nodes that passed over 1 to 10. The scheduler gives the rest 0.
func scale(passed []scheduler.Verdict) func(weight float64) int64 {
	worst, best := math.Inf(1), math.Inf(-1)
	for i := range passed {
		worst, best = min(worst, *passed[i].Weight), max(best, *passed[i].Weight)
	}
	return func(weight float64) int64 {
		if best == worst {
			return maxScore
		}
		return 1 + int64(math.Round((maxScore-1)*(weight-worst)/(best-worst)))
	}
}

// preempt keeps the nodes that filter would, so that nothing is evicted in vain.
func (e *Extender) preempt(w http.ResponseWriter, r *http.Request) error {
	pod, victims, err := readPreemption(r)
	if err != nil {
		return err
	}
	names := slices.AppendSeq([]string{}, maps.Keys(victims))
	decision, concerned, err := e.consider(r.Context(), pod, names)
	if err != nil {
		return err
	}
	if concerned {
		kept := map[string]bool{}
		for _, verdict := range decision.Hosts {
			kept[verdict.Name] = true // The request asks only for those that pass.
		}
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
