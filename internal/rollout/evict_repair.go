package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
)

// evictionPause is how long a volume's pods are spared after an eviction that did not bring one to its data.
const evictionPause = 24 * time.Hour

// repairEviction is the one eviction that a repair makes for a pod. It is stored first.
type repairEviction struct {
	UID     string   `json:"uid"`
	From    string   `json:"from"`
	Volumes []string `json:"volumes"`
	// To is the node that the pod was found to suit.
	To string `json:"to,omitempty"`
	// Ready says that the pod was, so its successor must be before the slot is free.
	Ready bool `json:"ready,omitempty"`
	// InVain says that no successor came to the data.
	InVain bool `json:"in_vain,omitempty"`
}

// evictedInVain names, by volume, a recent repair whose eviction did not help.
func (all rollouts) evictedInVain(now time.Time) map[string]string {
	inVain := map[string]string{}
	for it := range all.approvedItems() {
		if e := it.Evictions.Repair; e != nil && e.InVain && now.Sub(it.Since) < evictionPause {
			for _, volume := range e.Volumes {
				inVain[volume] = it.of.ID
			}
		}
	}
	return inVain
}

// nodeWithData returns the node that a pod's successor would get, beside all its data. It is empty
// if the pod is there already, and a Refusal if evicting the pod would not surely help.
func (e *Engine) nodeWithData(
	ctx context.Context, c chooser, cloud Evictor, pod *Server, inVain map[string]string,
) (string, error) {
	var away []hoststate.Volume
	var homes, reasons []string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		away, _ = awayFrom(s, pod, pod.Host)
		for _, node := range homesOf(s, pod) {
			switch missing, _ := awayFrom(s, pod, node); {
			case missing != nil:
			case slices.Contains(c.closed, node) || c.waiting.has(node):
				reasons = append(reasons, node+" is in a rollout")
			case !s.Host(node).Up || !s.Host(node).Enabled:
				reasons = append(reasons, node+" is cordoned or not ready")
			default:
				homes = append(homes, node)
			}
		}
	}); err != nil || away == nil {
		return "", err
	}
	if err := e.checkEvictable(ctx, c, pod, inVain); err != nil {
		return "", err
	}
	for _, node := range homes {
		misfit, err := cloud.Misfit(ctx, pod.ID, node)
		if err != nil || misfit.Why == "" {
			return node, err
		}
		reasons = append(reasons, fmt.Sprintf("on %s, %s", node, misfit.Why))
	}
	return "", Refusef("it is not evicted, as it might not come back to its data: %s",
		cmp.Or(strings.Join(reasons, "; "), "no one node has all its volumes"))
}

func (e *Engine) checkEvictable(ctx context.Context, c chooser, pod *Server, inVain map[string]string) error {
	why := cmp.Or(pod.Stuck, pod.Pod.Unrepairable)
	if pod.ID == e.OwnPod {
		why = "it is the Berth that runs this repair"
	}
	for i := range pod.Volumes {
		if earlier := inVain[pod.Volumes[i].ID]; earlier != "" && !slices.Contains(c.spec.Servers, pod.ID) {
			why = cmp.Or(why, fmt.Sprintf("the repair %s evicted it in vain; name it to try again", earlier))
		}
	}
	neighbours, err := c.cloud.Servers(ctx, pod.Host)
	if err != nil {
		return err
	}
	for i := range neighbours {
		other := &neighbours[i]
		if both := common(pod.Pod.SingleNodeVolumes, other.Pod.SingleNodeVolumes); both != nil && other.ID != pod.ID {
			why = cmp.Or(why, fmt.Sprintf("%s keeps volume %s attached to %s", other.ID, both[0], pod.Host))
		}
	}
	if why != "" {
		return Refusal("it is not evicted: " + why)
	}
	return nil
}

// repairPod is repair on Kubernetes.
func (p *dryRun) repairPod(ctx context.Context, cloud Evictor, it *item, pod *Server) error {
	c, cloud := p.chooser(), p.check(cloud)
	c.closed, c.waiting = p.others.closed, p.others.waiting
	home, err := p.nodeWithData(ctx, c, cloud, pod, p.inVain)
	if errors.Is(err, hoststate.ErrNotFound) || err == nil && home == "" {
		return nil
	} else if err != nil {
		return err
	}
	if err := cloud.CheckEviction(ctx, *pod); refused(err) {
		return err
	} else if err != nil {
		p.warnOf(it.Name, pod.ID, "%v; the repair would wait", err)
	}
	it.Moves = append(it.Moves, Move{Server: pod.ID, From: pod.Host, To: home})
	return nil
}

// repairPod evicts a pod once at most, and sees where its successor goes.
func (w *worker) repairPod(ctx context.Context, cloud Evictor) error {
	pod, err := w.Cloud.Server(ctx, w.it.Name)
	if err != nil && !errors.Is(err, hoststate.ErrNotFound) {
		return err
	}
	if e := w.it.Evictions.Repair; e != nil && (pod.UID != e.UID || pod.Busy != "") {
		return w.awaitSuccessor(ctx, e, pod.UID == e.UID)
	} else if pod.Host == "" || pod.Busy != "" { // Its successor is placed like any new pod.
		return nil
	}
	if away, err := w.reserveNode(ctx, cloud, &pod); err != nil || !away {
		return err
	}
	if err := cloud.Evict(ctx, pod); err != nil && w.stalled("eviction") {
		return Refusef("gave up after %s: %v", w.StallTimeout, err)
	} else if err != nil {
		return err
	}
	w.record(ctx, func(now time.Time) {
		w.it.Moves = []Move{{Server: pod.ID, From: pod.Host}}
		w.it.note(now, "evicted %s", pod.ID)
	})
	return fmt.Errorf("waiting for %s to end", pod.ID)
}

// reserveNode stores the eviction that is to be made, and is false if none is needed. A pod is judged by
// those that are on a node, so only one at a time may be on its way there, and it is judged once its turn has come.
func (w *worker) reserveNode(ctx context.Context, cloud Evictor, pod *Server) (away bool, _ error) {
	var c chooser
	var inVain map[string]string
	if err := w.update(ctx, func() {
		c, inVain = w.chooser(w.all, &w.it.of.Spec), w.all.evictedInVain(time.Now())
	}); err != nil {
		return false, err
	}
	home, err := w.nodeWithData(ctx, c, cloud, pod, inVain)
	if err != nil || home == "" {
		return false, err
	} else if e := w.it.Evictions.Repair; e != nil && e.To == home {
		return true, nil
	}
	e := &repairEviction{UID: pod.UID, From: pod.Host, To: home, Ready: pod.Pod.Ready}
	for i := range pod.Volumes {
		e.Volumes = append(e.Volumes, pod.Volumes[i].ID)
	}
	if !w.record(ctx, func(time.Time) {
		if other := w.all.headingFor(home); other != "" {
			e, err = nil, fmt.Errorf("waiting for %s, which is being brought to %s too", other, home)
		}
		if e != nil || w.it.Evictions.Repair != nil {
			w.it.Evictions.Repair = e
			w.it.markDirty()
		}
	}) {
		return false, ctx.Err()
	} else if err != nil {
		return false, err
	}
	return w.reserveNode(ctx, cloud, pod)
}

// headingFor names the pod that a repair is bringing to a node, or is empty.
func (all rollouts) headingFor(node string) string {
	for _, it := range all.inWork() {
		if e := it.Evictions.Repair; e != nil && e.To == node && it.Step == Moving {
			return it.Name
		}
	}
	return ""
}

// awaitSuccessor succeeds once a pod uses the evicted one's volumes beside them.
func (w *worker) awaitSuccessor(ctx context.Context, e *repairEviction, terminating bool) error {
	next, err := w.successor(ctx, e)
	if err != nil {
		return err
	}
	var away []hoststate.Volume
	if err := w.Scheduler.View(func(s *hoststate.Snapshot) { away, _ = awayFrom(s, &next, next.Host) }); err != nil {
		return err
	}
	switch {
	case next.Host == "" && (terminating || !w.stalled("successor")):
		return errors.New("waiting for its successor to get a node")
	case next.Host == "":
		err = Refusef("it was evicted, and after %s its successor has no node", w.StallTimeout)
	case away != nil:
		err = Refusef("it was evicted, but %s is on %s, away from volume %s", next.ID, next.Host, away[0].ID)
	case e.Ready && !next.Pod.Ready && (terminating || !w.stalled("ready")):
		return fmt.Errorf("waiting for %s to be ready on %s", next.ID, next.Host)
	case e.Ready && !next.Pod.Ready:
		err = Refusef("%s is beside its data on %s, but not ready after %s", next.ID, next.Host, w.StallTimeout)
	}
	w.record(ctx, func(time.Time) {
		e.InVain, w.it.Moves = next.Host == "" || away != nil, []Move{{Server: w.it.Name, From: e.From, To: next.Host}}
		w.it.markDirty()
	})
	return err
}

// successor returns the pod that has a node and uses the evicted one's volumes, or one with no host.
func (w *worker) successor(ctx context.Context, e *repairEviction) (Server, error) {
	volumes, err := w.Cloud.Volumes(ctx, e.From)
	at := slices.IndexFunc(volumes, func(v Volume) bool { return slices.Contains(e.Volumes, v.ID) })
	if err != nil || at < 0 {
		return Server{}, err
	}
	for _, user := range volumes[at].Longhorn.Users {
		if user.UID != e.UID && user.Host != "" {
			return w.Cloud.Server(ctx, user.Name)
		}
	}
	return Server{}, nil
}
