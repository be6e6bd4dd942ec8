package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
)

// drain does as a drainer would, but goes on past each obstacle so as to name them all.
func (p *dryRun) drain(ctx context.Context, it *item) (err error) {
	if cluster, evicts := p.Cloud.(Evictor); evicts {
		return p.drainNode(ctx, cluster, it)
	}
	c, setbacks := p.chooser(), map[string]setback{}
	var on contents
	if on.servers, err = serversOn(ctx, p.cloud, it.Hosts); err != nil {
		return err
	}
	if on.volumes, err = c.soleCopies(ctx, it.Hosts); err != nil {
		return err
	}
	p.markChoicesUsed(on)
	t, err := c.triage(ctx, on, setbacks)
	if err != nil {
		return err
	}
	for i := range t.servers {
		if err := p.remove(ctx, c, it, &t.servers[i], contents{t.servers, on.volumes}, setbacks); err != nil {
			return err
		}
	}
	for i := range t.volumes {
		move, err := c.evacuateVolume(ctx, &t.volumes[i], it.Hosts[0])
		if refused(err) {
			setbacks[t.volumes[i].ID] = setback{why: err.Error()}
		} else if err := p.apply(ctx, it, err, move); err != nil {
			return err
		}
	}
	if len(setbacks) > 0 {
		if t, err = c.triage(ctx, on, setbacks); err != nil {
			return err
		}
	}
	p.report(it, t)
	return nil
}

func (p *dryRun) markChoicesUsed(on contents) {
	for i := range on.servers {
		delete(p.unused, on.servers[i].ID)
	}
	for i := range on.volumes {
		for _, id := range append([]string{on.volumes[i].ID}, on.volumes[i].AttachedTo...) {
			delete(p.unused, id)
		}
	}
}

func (p *dryRun) remove(
	ctx context.Context, c chooser, it *item, server *Server, on contents, setbacks map[string]setback,
) error {
	move, failed, err := c.evacuate(ctx, server, on, it.Moves)
	if failed != nil {
		setbacks[server.ID] = *failed
		return nil
	}
	if server.Caveat != "" {
		p.warn(it.Name, "%s may go to a host that does not suit it: %s", server.Ref, server.Caveat)
	}
	first := !slices.ContainsFunc(it.Moves, func(m Move) bool { return m.Group == move.Group })
	if move.Group != "" && first && p.Scheduler.Status().Live {
		p.warn(it.Name, "the affinity group %s moves only if %s", move.Group, GroupSetting)
	}
	return p.apply(ctx, it, err, move)
}

// GroupSetting is what Nova needs for an affinity group to move, and no API shows.
const GroupSetting = "its hosts have [workarounds] disable_group_policy_check_upcall = True"

// report adds what would stop a machine, and what would stay on it.
func (p *dryRun) report(it *item, t *tasks) {
	for _, obstacle := range t.obstacles {
		obstacle.Host = it.Name
		p.plan.Problems = append(p.plan.Problems, obstacle)
	}
	p.plan.Fits = p.plan.Fits && !t.stuck
	for _, left := range t.left {
		outcome := "it stays"
		if left.Kind == "server" && left.Choice == Shutdown {
			outcome = "it is off during the outage"
		}
		p.warnOf(it.Name, left.ID, "%s; %s", left.Why, outcome)
	}
}

func (p *dryRun) repair(ctx context.Context, it *item) error {
	server, err := p.cloud.Server(ctx, it.Name)
	if errors.Is(err, hoststate.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var moves []Move
	if cluster, evicts := p.Cloud.(Evictor); evicts {
		err = p.repairPod(ctx, cluster, it, &server)
	} else {
		moves, err = p.chooser().repairMoves(ctx, &server)
	}
	return p.applyOrReport(ctx, it, err, moves...)
}

// applyOrReport is apply for an item that is a server. If that cannot move, the plan has a problem.
func (p *dryRun) applyOrReport(ctx context.Context, it *item, choosing error, moves ...Move) error {
	if !refused(choosing) {
		return p.apply(ctx, it, choosing, moves...)
	}
	p.plan.Fits = false
	p.problem(it.Name, "%v", choosing)
	return nil
}

func (p *dryRun) bringBack(ctx context.Context, it *item) error {
	if p.r.Spec.Action == Drain {
		return nil
	}
	c := p.chooser()
	for _, away := range it.displaced() {
		server, err := p.cloud.Server(ctx, away.Server)
		var move *Move
		if err == nil {
			move, err = c.moveBack(ctx, &server, &away, it.Hosts)
		}
		if err == nil && move != nil {
			err = p.apply(ctx, it, nil, *move)
		}
		if refused(err) {
			p.warn(it.Name, "%s would stay away from its data: %v", away.ref(), err)
		} else if err != nil && !errors.Is(err, hoststate.ErrNotFound) {
			return err
		}
	}
	return nil
}

// apply makes moves in the simulation, unless choosing them has failed.
func (p *dryRun) apply(ctx context.Context, it *item, choosing error, moves ...Move) error {
	if choosing != nil {
		return choosing
	}
	for _, move := range moves {
		if err := p.cloud.apply(&move); err != nil {
			return err
		}
		it.addMove(move)
		p.plan.CopyGB += move.CopyGB
	}
	return ctx.Err()
}
