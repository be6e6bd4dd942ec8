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
	// lookInterval is the shortest pause between looks at the waiting pods. It
	// grows with the time a look takes, to leave the scheduler to others.
	lookInterval = 200 * time.Millisecond
	pausePerLook = 4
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
	w.put(pod, nodes)
}

// widen adds the nodes on which the pod could preempt to those that filter was just offered.
func (w *waitingPods) widen(pod *kubernetes.Pod, nodes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.pods[pod.UID]; old != nil {
		nodes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.nodes, nodes))))
	}
	w.put(pod, nodes)
}

func (w *waitingPods) put(pod *kubernetes.Pod, nodes []string) {
	w.remove(pod.UID)
	if w.remembered+len(nodes) > maxRemembered {
		nodes = nil
	}
	if len(w.pods) < maxWaiting {
		w.pods[pod.UID] = &waitingPod{pod: *pod, nodes: nodes, since: time.Now()}
		w.remembered += len(nodes)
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

// wakePods wakes refused pods once there is room for them, until ctx ends. Room also
// comes from holds that end, which no watch shows, so it polls its own state.
func (e *Extender) wakePods(ctx context.Context) {
	for _, pod := range e.cluster.Refused(signature) {
		e.waiting.enter(&pod, nil)
	}
	for {
		began := time.Now()
		e.wakeWhatFits(ctx)
		if !wait.Sleep(ctx, max(lookInterval, pausePerLook*time.Since(began))) {
			return
		}
	}
}

func (e *Extender) wakeWhatFits(ctx context.Context) {
	for _, w := range e.waiting.oldestFirst() {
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
	request, err := e.requestNow(ctx, &w.pod, w.nodes)
	if request == nil {
		return err == nil, err
	}
	request.Chooser = scheduler.Berth
	_, err = e.scheduler.Probe(ctx, *request)
	return err == nil, nil
}
