package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/wait"
)

// startGrace is how long a request waits for this replica to take the role.
const startGrace = 2 * time.Second

// with runs change on the state, and returns once that is stored. A change that refuses must change nothing.
func (e *Engine) with(ctx context.Context, change func(t *leader) error) error {
	t := e.current.Load()
	for began := time.Now(); t == nil; t = e.current.Load() {
		if time.Since(began) > startGrace || !wait.Sleep(ctx, startGrace/100) {
			return refuse(scheduler.Unavailable, "no replica is in charge of rollouts yet")
		}
	}
	var refusal error
	err := t.update(ctx, func() { refusal = change(t) })
	return cmp.Or(err, refusal)
}

// unavailable words a failure to read the cloud.
func unavailable(err error) error {
	if _, worded := errors.AsType[*scheduler.Error](err); worded || err == nil {
		return err
	}
	return refuse(scheduler.Unavailable, "the cloud cannot be read: %v", err)
}

// draft checks a request against the cloud, and returns it as a rollout.
func (e *Engine) draft(ctx context.Context, spec Spec) (*rollout, *facts, error) {
	if err := spec.prepare(); err != nil {
		return nil, nil, err
	}
	if err := e.checkAbilities(&spec); err != nil {
		return nil, nil, err
	}
	id := uuid.Must(uuid.NewV7()).String()
	f, err := e.gatherFacts(ctx, map[string]*Spec{id: &spec})
	if err != nil {
		return nil, nil, unavailable(err)
	}
	field, hosts := "hosts", spec.hosts()
	if spec.Action == Rebalance {
		field, hosts = "moves", spec.hostsOfMoves()
	}
	var why string
	if err := f.view(e.Scheduler, func() { why = f.unknownHost(&spec, hosts) }); err != nil {
		return nil, nil, err
	} else if why != "" {
		return nil, nil, scheduler.Invalid(field, "%s", why)
	}
	if spec.Action == Rebalance {
		return newRebalance(id, spec, time.Now().UTC()), f, nil
	}
	items := f.machinesOf(&spec)
	if spec.Action == Repair {
		servers, err := e.awayFromData(ctx, &spec)
		if err != nil {
			return nil, nil, unavailable(err)
		}
		clear(items)
		for _, server := range servers {
			items[server.ID] = nil
		}
	}
	return newRollout(id, spec, items, time.Now().UTC()), f, nil
}

func (e *Engine) checkAbilities(spec *Spec) error {
	_, evicts := e.Cloud.(Evictor)
	_, movesVolumes := e.Cloud.(VolumeMover)
	_, stops := e.Cloud.(Stopper)
	switch {
	case spec.fieldWith(Migrate) != "" && !movesVolumes:
		return scheduler.Invalid(spec.fieldWith(Migrate), "only OpenStack's volumes can be migrated")
	case spec.Action == Rebalance && evicts:
		return scheduler.Invalid("action", "%s", NoRebalanceOnKubernetes)
	case spec.fieldWith(Shutdown) != "" && !stops:
		return scheduler.Invalid(spec.fieldWith(Shutdown), "only OpenStack's servers can be shut down")
	case spec.fieldWith(Force) != "" && evicts:
		return scheduler.Invalid(spec.fieldWith(Force), "force is not for Kubernetes, which places pods itself")
	case len(spec.QuorumLabels) > 0 && !evicts:
		return scheduler.Invalid("quorum_labels", "only Kubernetes has pod labels")
	}
	return nil
}

// Start stores a new rollout, which begins at once if it is approved.
func (e *Engine) Start(ctx context.Context, spec Spec) (status Status, _ error) {
	r, _, err := e.draft(ctx, spec)
	if err != nil {
		return status, err
	}
	if r.CreatedBy = actorOf(ctx); spec.Approved {
		r.ApprovedBy = r.CreatedBy
	}
	err = e.with(ctx, func(t *leader) error {
		if err := t.all.admits(r); err != nil {
			return err
		}
		t.all, status = append(t.all, r), r.status(true)
		t.Log.Info("rollout command", "rollout", r.ID, "command", "start", "by", r.CreatedBy)
		t.wakeUp()
		return nil
	})
	return status, err
}

// admits refuses a rollout that has a host, or a server, of an open one.
func (all rollouts) admits(r *rollout) error {
	open := slices.DeleteFunc(slices.Clone(all), func(r *rollout) bool { return r.State.Ended() })
	if len(open) >= maxOpen {
		return refuse(scheduler.Conflict, "%d rollouts are open, which is the limit; cancel one", maxOpen)
	}
	owner := map[string]string{}
	for _, other := range open {
		for _, it := range slices.Concat(other.notBegun, other.inWork, other.toJoin) {
			for _, name := range append([]string{it.Name}, it.Hosts...) {
				owner[name] = other.ID
			}
		}
	}
	for _, it := range r.items {
		for _, name := range append([]string{it.Name}, it.Hosts...) {
			if owner[name] != "" {
				return refuse(scheduler.Conflict, "%s is in rollout %s, which has not ended", name, owner[name])
			}
		}
	}
	return nil
}

// change applies edit to one rollout, and returns its status.
func (e *Engine) change(ctx context.Context, id string, edit func(*leader, *rollout) error) (status Status, _ error) {
	err := e.with(ctx, func(t *leader) error {
		r := t.all.find(id)
		if r == nil {
			return refuse(scheduler.NotFound, "there is no rollout %s", id)
		}
		err := edit(t, r)
		status = r.status(true)
		return err
	})
	return status, err
}

// Status returns a rollout in full.
func (e *Engine) Status(ctx context.Context, id string) (Status, error) {
	return e.change(ctx, id, func(*leader, *rollout) error { return nil })
}

// List returns all rollouts, newest first, without events, moves and hooks.
func (e *Engine) List(ctx context.Context) (list []Status, _ error) {
	err := e.with(ctx, func(t *leader) error {
		for _, r := range slices.Backward(t.all) {
			list = append(list, r.status(false))
		}
		return nil
	})
	return list, err
}
