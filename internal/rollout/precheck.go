package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// freshCheck is how long after a machine was checked its hook may still begin.
const freshCheck = 5 * time.Second

// checkMachine reports whether the machine is out of service and drained now, as the cloud
// itself says. If it is not, the item has gone on to another step, or is paused.
func (w *worker) checkMachine(ctx context.Context) bool {
	it := w.it
	var changed string
	err := w.retry(ctx, w.MoveTimeout, func(ctx context.Context) (err error) {
		if err = w.checkQuorum(ctx); err != nil {
			return err
		}
		if it.of.Spec.Action == Add {
			return w.checkNew(ctx)
		}
		changed, err = newDrainer(w).changeSinceDrain(ctx)
		return err
	})
	if err == nil && changed == "" {
		return true
	}
	w.conclude(ctx, err, func(now time.Time) {
		switch {
		case errors.Is(err, errInService):
			it.enter(StepSucceeded, now, "%v", err)
		case err != nil:
			it.giveUp(now, err)
		default:
			it.enter(Draining, now, "is drained again before its hook: %s", changed)
		}
	})
	return false
}

// checkQuorum fails while a member of one of the machine's groups is down, as may have happened since it took its slot.
func (w *worker) checkQuorum(ctx context.Context) error {
	if len(w.it.Groups) == 0 {
		return nil
	}
	var specs map[string]*Spec
	if err := w.update(ctx, func() { specs = w.all.openSpecs() }); err != nil {
		return err
	}
	f, err := w.gatherFacts(ctx, specs)
	if err != nil {
		return err
	}
	var why blocker
	var stale error
	err = w.update(ctx, func() {
		stale = f.view(w.Scheduler, func() { why = newGuard(w.all, f).downMember(w.it, f.groupsOf(w.it.Hosts)...) })
	})
	if err = cmp.Or(err, stale); err != nil || !why.blocks() {
		return err
	}
	return errors.New(why.String())
}

const errInService = Refusal("is in service already, so nothing was run")

// checkNew is the check for a machine that is being added. The cloud may not know it yet.
func (w *worker) checkNew(ctx context.Context) error {
	var unknown error
	if len(w.it.Hooks) == 0 && !slices.ContainsFunc(w.it.Hosts, func(name string) bool {
		host, err := w.host(name)
		unknown = errors.Join(unknown, err)
		return !host.inService()
	}) {
		return errInService
	} else if unknown != nil {
		return unknown
	}
	// A host with servers is left enabled, and one without may get some until it is disabled.
	if err := checkEmpty(ctx, w.Cloud, w.it.Hosts); err != nil {
		return err
	}
	if err := w.disable(ctx, ReasonRollout); err != nil {
		return err
	}
	if err := w.arriving(ctx); err != nil {
		return err
	}
	return checkEmpty(ctx, w.Cloud, w.it.Hosts)
}

func checkEmpty(ctx context.Context, cloud Reader, machine []string) error {
	servers, err := serversOn(ctx, cloud, machine)
	if len(servers) > 0 {
		return Refusef("has %d server(s), such as %s, so it is not new; use maintain, or restore",
			len(servers), servers[0].Ref)
	}
	return err
}

// changeSinceDrain says what a drain would have to do now, or is empty.
func (d *drainer) changeSinceDrain(ctx context.Context) (string, error) {
	for _, host := range d.it.Hosts {
		services, err := d.Cloud.Services(ctx, host)
		if err != nil {
			return "", err
		}
		if len(services) == 0 || slices.ContainsFunc(services, func(s Service) bool { return s.Enabled }) {
			return host + " is not disabled", nil
		}
	}
	if err := d.arriving(ctx); err != nil {
		return "", err
	}
	t, err := d.look(ctx)
	switch {
	case err != nil:
		return "", err
	case len(t.obstacles) > 0:
		return t.obstacles[0].Message, nil
	case len(t.servers) > 0:
		return fmt.Sprintf("%s is on it", t.servers[0].Ref), nil
	case len(t.volumes) > 0:
		return fmt.Sprintf("volume %s is on it", t.volumes[0].ref()), nil
	case len(t.running()) > 0:
		return fmt.Sprintf("%s is running", t.running()[0].Ref), nil
	}
	return "", d.leave(ctx, t)
}
