package extender

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/kubernetes"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/wait"
)

const (
	// pollInterval is the shortest pause between checks of the waiting pods. It
	// grows with the time a check takes, to leave the scheduler to others.
	pollInterval = 200 * time.Millisecond
	pausePerPoll = 4
	// postponeFor is how long a pod that has room, but could not be given it, is left waiting.
	postponeFor = time.Second
	// maxWait outlasts the five minutes after which kube-scheduler asks again by itself.
	maxWait = 6 * time.Minute
	// maxWaiting bounds memory. Further pods wait those five minutes.
	maxWaiting = 10_000
	// maxRemembered bounds the node names kept for all pods together.
	maxRemembered = 2_000_000
)

type waitingPod struct {
	pod kubernetes.Pod
	// nodes are those on which room would help; nil stands for all.
	nodes []string
	since time.Time
	// postponed says that it was refused though it had room.
	postponed bool
}

// waitingPods holds the pods that were refused for their volumes, by uid.
type waitingPods struct {
	mu         sync.Mutex
	pods       map[string]*waitingPod
	remembered int
}

func (w *waitingPods) enter(pod *kubernetes.Pod, nodes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.put(&waitingPod{pod: *pod, nodes: nodes})
}

func (w *waitingPods) postpone(pod *kubernetes.Pod, nodes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.put(&waitingPod{pod: *pod, nodes: nodes, postponed: true})
}

// isPostponed reports whether a pod will soon be tried again, and so needs nothing evicted.
func (w *waitingPods) isPostponed(uid string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pods[uid] != nil && w.pods[uid].postponed
}

// widen adds the nodes on which the pod could preempt to those that filter was just offered.
func (w *waitingPods) widen(pod *kubernetes.Pod, nodes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.pods[pod.UID]; old != nil {
		nodes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.nodes, nodes))))
	}
	w.put(&waitingPod{pod: *pod, nodes: nodes})
}

func (w *waitingPods) put(p *waitingPod) {
	w.remove(p.pod.UID)
	if w.remembered+len(p.nodes) > maxRemembered {
		p.nodes = nil
	}
	if len(w.pods) < maxWaiting {
		w.pods[p.pod.UID], p.since = p, time.Now()
		w.remembered += len(p.nodes)
	}
}

// leave forgets a pod; with only set, not if it has been refused again since.
func (w *waitingPods) leave(uid string, only *waitingPod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if only == nil || w.pods[uid] == only {
		w.remove(uid)
	}
}

func (w *waitingPods) remove(uid string) {
	if old := w.pods[uid]; old != nil {
		w.remembered -= len(old.nodes)
		delete(w.pods, uid)
	}
}

func (w *waitingPods) oldestFirst() []*waitingPod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.pods), func(a, b *waitingPod) int { return a.since.Compare(b.since) })
}

// Run wakes refused pods once there is room for them, until ctx ends. Every replica does, as
// any may refuse one. Room also comes from holds that end, which no watch shows, so it polls its own state.
func (e *Extender) Run(ctx context.Context) error {
	if e.scheduler.WaitReady(ctx) != nil {
		return nil //nolint:nilerr // ctx has ended.
	}
	for e.adoptRefused(); ; {
		began := time.Now()
		e.wakeWhatFits(ctx)
		if !wait.Sleep(ctx, max(pollInterval, pausePerPoll*time.Since(began))) {
			return nil
		}
	}
}

// adoptRefused takes over the pods that an earlier process or leader refused.
func (e *Extender) adoptRefused() {
	for _, pod := range e.cluster.Refused(signature) {
		e.waiting.enter(&pod, nil)
	}
}

func (e *Extender) wakeWhatFits(ctx context.Context) {
	for _, w := range e.waiting.oldestFirst() {
		if w.postponed && time.Since(w.since) < postponeFor {
			continue
		}
		fits, err := e.fits(ctx, w)
		if fits {
			if err = e.cluster.Wake(ctx, &w.pod); err != nil && ctx.Err() == nil {
				e.log.Warn("a pod could not be woken", "namespace", w.pod.Namespace, "pod", w.pod.Name, "cause", err)
			}
		}
		if fits && err == nil || errors.Is(err, hoststate.ErrNotFound) || time.Since(w.since) > maxWait {
			e.waiting.leave(w.pod.UID, w)
		}
	}
}

func (e *Extender) fits(ctx context.Context, w *waitingPod) (bool, error) {
	if w.postponed { // Filter says anew what it waits for.
		return true, nil
	}
	request, err := e.requestNow(ctx, &w.pod, w.nodes)
	if request == nil {
		return err == nil, err
	}
	request.Chooser = scheduler.Berth
	_, err = e.scheduler.Probe(ctx, *request)
	return err == nil, nil
}
