package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
)

// bringBack starts the servers that were stopped, and returns those whose data is on the machine,
// whichever host of the rollout they were moved off. One that cannot return is noted, and is no
// failure: it runs, and a repair can fetch it later.
func (w *worker) bringBack(ctx context.Context) {
	it, done := w.it, map[string]bool{}
	var disabled []Service
	var notStarted error
	err := w.retry(ctx, w.MoveTimeout, func(ctx context.Context) (err error) {
		if disabled, err = w.enable(ctx); err != nil {
			return err
		}
		if err := w.resumeMoves(ctx); err != nil && !refused(err) {
			return err
		}
		// A machine that an earlier rollout left out of service is no place to start a server.
		if it.Ending == "" || !slices.ContainsFunc(disabled, disabledByBerth) {
			if notStarted = w.startServers(ctx); notStarted != nil && !refused(notStarted) {
				return notStarted
			}
		}
		return w.fetchAll(ctx, done)
	})
	w.conclude(ctx, err, func(now time.Time) {
		if err != nil {
			it.note(now, "not everything was put back: %v", err)
		}
		if cause := errors.Join(notStarted, err); len(it.Stopped) > 0 && it.Ending == "" {
			it.Ending, it.Error = StepFailed, cause.Error()
		}
		it.Out = len(it.Stopped) > 0 || it.Ending != "" && (err != nil || slices.ContainsFunc(disabled, disabledByBerth))
		it.finish(now, describeService(disabled))
	})
}

func (w *worker) fetchAll(ctx context.Context, done map[string]bool) error {
	for {
		var due []Move
		if err := w.update(ctx, func() { due = w.it.displaced() }); err != nil {
			return err
		}
		if due = slices.DeleteFunc(due, func(m Move) bool { return done[m.Server] }); len(due) == 0 {
			return nil
		}
		if err := moveEach(ctx, w, due, func(away *Move) error {
			err := w.fetch(ctx, away)
			if refused(err) {
				w.note(ctx, "%s stays away from its data: %v", away.ref(), err)
				err = nil
			}
			done[away.Server] = err == nil
			return err
		}); err != nil {
			return err
		}
		if err := w.halted(ctx); err != nil {
			return err
		}
	}
}

func (w *worker) fetch(ctx context.Context, away *Move) error {
	server, c, err := w.reread(ctx, away.Server)
	if err != nil || server.Host == "" {
		return err
	}
	move, err := c.moveBack(ctx, &server, away, w.it.Hosts)
	if err != nil || move == nil {
		return err
	}
	return w.beginMove(ctx, *move)
}

// displaced has, in id order, a move for each server that is to come back to the machine: one whose
// data was there, and the rest of its group. If the machine is being put back, so is a group that has been split.
func (it *item) displaced() (due []Move) {
	groupHome, seen := map[string]string{}, map[string]bool{}
	var grouped []Move
	add := func(moves []Move, own bool) {
		for _, move := range moves {
			home := common(move.Homes, it.Hosts)
			if own && it.Ending != "" && move.Group != "" && slices.Contains(it.Hosts, move.From) {
				home = []string{move.From}
			}
			if move.Group != "" {
				if grouped = append(grouped, move); home != nil && groupHome[move.Group] == "" {
					groupHome[move.Group] = home[0]
				}
			} else if home != nil && !seen[move.Server] {
				seen[move.Server], due = true, append(due, move)
			}
		}
	}
	add(it.Inherited, false)
	for _, other := range it.related() {
		add(other.Moves, other == it)
	}
	for _, move := range grouped {
		if home := groupHome[move.Group]; home != "" && !seen[move.Server] {
			move.Homes = []string{home}
			seen[move.Server], due = true, append(due, move)
		}
	}
	slices.SortFunc(due, func(a, b Move) int { return strings.Compare(a.Server, b.Server) })
	return due
}

// related lists the item itself, and the others of its rollout whose moves it may have to undo: those
// that have moved a server with data on its machine, and those that have moved more of that one's group.
func (it *item) related() itemList {
	related := itemList{it}
	addMovers := func(key string) {
		for _, other := range it.of.movers[key] {
			related.add(other)
		}
	}
	addGroups := func(moves []Move) {
		for i := range moves {
			addMovers(moves[i].Group)
		}
	}
	for _, host := range it.Hosts {
		addMovers(host)
	}
	for _, other := range slices.Clone(related) {
		addGroups(other.Moves)
	}
	addGroups(it.Inherited)
	return related
}

// leftOut lists the ended items from which an item takes over what is to be put back.
// Maintenance leaves a drained host drained.
func (all rollouts) leftOut(it *item) (earlier []*item) {
	for _, other := range all.itemsOf(it.Hosts...) {
		if drained := other.Step == StepSucceeded; other.Out && (it.of.Spec.Action != Maintain || !drained) {
			earlier = append(earlier, other)
		}
	}
	return earlier
}

func (it *item) inherit(other *item) {
	it.Inherited = append(it.Inherited, other.displaced()...)
	it.HadPools = append(it.HadPools, other.HadPools...)
	it.Enabling = append(it.Enabling, other.Enabling...)
	for _, server := range other.Stopped {
		if !it.hasStopped(server.ID) {
			it.Stopped = append(it.Stopped, server)
		}
	}
}

// takeOver gives an item, as it takes its slot, what earlier rollouts have left to be put back on its machine.
func (all rollouts) takeOver(it *item) {
	if it.of.Spec.Action == Add {
		return
	}
	for _, other := range all.leftOut(it) {
		it.inherit(other)
		// The rest of its machine is still to be put back.
		if len(common(other.Hosts, it.Hosts)) == len(other.Hosts) {
			other.Out = false
		}
		other.Stopped = nil
		other.markDirty()
	}
}

// moveBack takes a server to a machine that it was moved away from. It is nil if no host of that
// has more of the server's data than its present host, or for a group, if the server is there.
func (c chooser) moveBack(ctx context.Context, server *Server, away *Move, machine []string) (*Move, error) {
	if away.Group != "" {
		return c.moveGroupBack(ctx, server, away)
	}
	var closer []string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		_, present := awayFrom(s, server, server.Host)
		closer = slices.DeleteFunc(slices.Clone(machine), func(host string) bool {
			_, gb := awayFrom(s, server, host)
			return gb >= present
		})
	}); err != nil || len(closer) == 0 {
		return nil, err
	}
	best, err := c.best(ctx, server, terms{hosts: closer, relaxed: away.Relaxed})
	return &best.Move, err
}
