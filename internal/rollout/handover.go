package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/store/replica"
)

// StandbyRole is held by the Berth in a pod for as long as it could take over the rollouts.
func StandbyRole(pod string) string { return "standby/" + pod }

// ownPods is Berth's own pods, as they bear on draining one machine.
type ownPods struct {
	// unknown says that the cluster has no pod of this one's name.
	unknown bool
	// leads says that this one is on the machine, and follows that another is.
	leads, follows bool
	// standbys lists those off the machine that could take over, and expected says that others may soon.
	standbys []Pod
	expected bool
}

func (e *Engine) ownPods(ctx context.Context, cloud Evictor, spec *Spec, machine []string) (b ownPods, _ error) {
	if e.OwnPod == "" {
		return b, nil
	}
	pods, err := cloud.Siblings(ctx, e.OwnPod)
	b.unknown = len(pods) == 0
	b.leads = !spec.Choices[e.OwnPod].leaves() &&
		slices.ContainsFunc(pods, func(p Pod) bool { return p.Name == e.OwnPod && slices.Contains(machine, p.Host) })
	for _, pod := range pods {
		switch {
		case pod.Name == e.OwnPod || e.StandsBy == nil:
		case slices.Contains(machine, pod.Host):
			b.follows = true
		case b.leads:
			stands, err := e.StandsBy(ctx, pod.Name)
			if err != nil {
				return b, err
			}
			if b.expected = true; stands {
				b.standbys = append(b.standbys, pod)
			}
		}
	}
	return b, err
}

func (e *Engine) noStandby() Remark {
	why := "no replica on another node stands by to take over; run one"
	if e.StandsBy == nil {
		why = "no other replica can take over, as its store is its own; run two with store.etcd_endpoints"
	}
	return Remark{ID: e.OwnPod, Remedies: []Choice{AcceptOutage}, Message: fmt.Sprintf(
		"runs %s, the Berth that is in charge of this rollout, and %s, "+
			"or set its entry in choices to accept-outage", e.OwnPod, why)}
}

func (p *dryRun) planHandOver(ctx context.Context, cloud Evictor, it *item) error {
	b, err := p.ownPods(ctx, cloud, &p.r.Spec, it.Hosts)
	switch {
	case err != nil:
		return err
	case b.unknown && it == p.r.items[0]:
		p.warn("", "source.own_pod is %s, which the cluster does not have, so Berth may evict itself", p.OwnPod)
	case b.leads && len(b.standbys) > 0:
		p.warnOf(it.Name, p.OwnPod, "runs %s, which first hands the rollout over to another replica, such as %s",
			p.OwnPod, b.standbys[0].Name)
	case b.leads:
		obstacle := p.noStandby()
		obstacle.Host = it.Name
		p.plan.Problems = append(p.plan.Problems, obstacle)
	}
	return nil
}

// keepBerthRunning succeeds if the machine can be drained without ending the rollout or a hook. If this
// replica runs there it gives up the role, and the next leader begins the step again.
func (w *worker) keepBerthRunning(ctx context.Context, cloud Evictor) error {
	b, err := w.ownPods(ctx, cloud, &w.it.of.Spec, w.it.Hosts)
	if err != nil {
		return err
	}
	if !b.leads {
		if !b.follows {
			return nil
		}
		return w.Attempts.noneElsewhere(ctx)
	}
	c, err := w.choose(ctx)
	if err != nil {
		return err
	}
	open := slices.ContainsFunc(b.standbys, func(p Pod) bool { return !slices.Contains(c.closed, p.Host) })
	// The drain of another machine may have evicted the standby, which then comes back.
	othersOut := w.StandsBy != nil && len(c.closed) > len(w.it.Hosts)
	switch {
	case open && time.Since(w.began) < w.MoveTimeout:
		w.note(ctx, "runs %s, which hands the rollout over to another replica", w.OwnPod)
		w.resign(replica.ErrHandOver)
		return replica.ErrHandOver
	case othersOut || b.expected && !w.stalled(w.OwnPod):
		return fmt.Errorf("runs %s, and waits for a replica on a node in service to take over", w.OwnPod)
	}
	return Refusal(w.noStandby().Message)
}

// noneElsewhere fails while another process may be running a hook, which would end with its pod.
func (a *Attempts) noneElsewhere(ctx context.Context) error {
	return a.records.Update(ctx, func(tx *store.Tx[attempt]) error {
		if slices.ContainsFunc(tx.List(""), func(row attempt) bool {
			return row.Process != a.process && !row.finished() && !a.interrupted(&row)
		}) {
			return errors.New("has a replica of Berth, and waits for the hooks that an earlier leader began")
		}
		return nil
	})
}
