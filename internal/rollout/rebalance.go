package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// NoRebalanceOnKubernetes is why a cluster gets neither a plan nor a rebalance.
const NoRebalanceOnKubernetes = "rebalancing is not for Kubernetes: Berth does not see the CPU and memory of pods, " +
	"and kube-scheduler chooses their nodes"

// PlannedMove is one move of a rebalance. A rollout ignores Name and CopyGB, so that it takes a plan's moves as they are.
type PlannedMove struct {
	InstanceID string  `json:"instance_id"    yaml:"instance_id"`
	Name       string  `json:"name,omitempty" yaml:"name"`
	From       string  `json:"from"           yaml:"from"`
	To         string  `json:"to"             yaml:"to"`
	CopyGB     float64 `json:"copy_gb"        yaml:"copy_gb"`
}

// moveTask is what an item of a rebalance is to do. The item has the server's id for its name.
type moveTask struct {
	// Turn is the move's place in the plan, from 1.
	Turn int    `json:"turn"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (it *item) turn() int {
	if it.Planned == nil {
		return 0
	}
	return it.Planned.Turn
}

func (s *Spec) checkMoves() error {
	switch {
	case s.Action != Rebalance && len(s.Moves) > 0:
		return scheduler.Invalid("moves", "is for the action rebalance")
	case s.Action != Rebalance:
		return nil
	case len(s.Moves) == 0 || len(s.Moves) > MaxNames:
		return scheduler.Invalid("moves", "must have between 1 and %d moves, as a plan lists them", MaxNames)
	case len(s.hosts()) > 0:
		return scheduler.Invalid("hosts", "is not for the action rebalance, whose moves name their hosts")
	}
	seen := map[string]bool{}
	for i, move := range s.Moves {
		field := fmt.Sprintf("moves[%d]", i)
		if err := cmp.Or(checkNames(field+".instance_id", []string{move.InstanceID}),
			checkNames(field+".from", []string{move.From}), checkNames(field+".to", []string{move.To})); err != nil {
			return err
		}
		if move.From == move.To {
			return scheduler.Invalid(field, "goes from %s to the same host", move.From)
		} else if seen[move.InstanceID] {
			return scheduler.Invalid(field, "moves %s a second time", move.InstanceID)
		}
		seen[move.InstanceID] = true
	}
	return nil
}

func (s *Spec) hostsOfMoves() (hosts []string) {
	for _, move := range s.Moves {
		hosts = append(hosts, move.From, move.To)
	}
	return hosts
}

// newRebalance makes an item of each move. From then on only the items have the moves.
func newRebalance(id string, spec Spec, now time.Time) *rollout {
	r := newRollout(id, spec, nil, now)
	for i, move := range spec.Moves {
		it := &item{Name: move.InstanceID, Planned: &moveTask{Turn: i + 1, From: move.From, To: move.To}}
		r.add(it)
		it.enter(AwaitingSlot, now, "is to move from %s to %s", move.From, move.To)
	}
	r.Spec.Moves = nil
	return r
}

// inTheWay returns, for a move that must wait, an earlier one of its plan that has not ended, and that
// leaves its target or arrives at its source. Any other two may be begun together; see earlierMove.
func (it *item) inTheWay() *item {
	if it.Planned == nil {
		return nil
	}
	for _, others := range []itemList{it.of.movingFrom[it.Planned.To], it.of.movingTo[it.Planned.From]} {
		for _, other := range slices.Backward(others) {
			if other.turn() < it.turn() && !other.Step.Ended() {
				return other
			}
		}
	}
	return nil
}

// Names reports whether one of the server's hints names another server. Filters judge only the hints of the one
// that moves, so the other must neither leave this one nor join it.
func (s *Server) Names(id string) bool {
	for _, values := range s.Request.Hints {
		if id != s.ID && slices.Contains(values, id) {
			return true
		}
	}
	return false
}

// checkPlanned returns a planned move, or a Refusal if the cloud has changed so that it must not be made.
func (c chooser) checkPlanned(ctx context.Context, server *Server, planned *moveTask) (Move, error) {
	switch {
	case server.Host != planned.From:
		return Move{}, Refusef("it is on %s, and the plan has it on %s", server.Host, planned.From)
	case slices.Contains(c.closed, planned.To):
		return Move{}, Refusef("a rollout has taken %s out of service", planned.To)
	}
	best, err := c.best(ctx, server, terms{hosts: []string{planned.To}})
	if err != nil {
		return Move{}, fmt.Errorf("it cannot move to %s: %w", planned.To, err)
	}
	var why string
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		if v := server.LeftBehind(s, planned.To); v != nil {
			why = fmt.Sprintf("it would leave volume %s behind", v.ID)
		}
	}); err != nil {
		return Move{}, err
	}
	neighbours, err := serversOn(ctx, c.cloud, []string{planned.From, planned.To})
	for i := range neighbours {
		if other := &neighbours[i]; other.Names(server.ID) {
			why = cmp.Or(why, fmt.Sprintf("a scheduler hint of %s, on %s, names it", other.Ref, other.Host))
		}
	}
	if why != "" {
		return Move{}, Refusef("it cannot move to %s: %s", planned.To, why)
	}
	return best.Move, err
}

// roomFreedWithin is how long after the end of a migration a live cloud may still count the server on its old host.
const roomFreedWithin = 5 * time.Second

func (e *Engine) countRebalanced(ending Step) {
	if ending == StepSucceeded {
		e.movesSucceeded.Add(1)
	} else if ending == StepFailed {
		e.movesFailed.Add(1)
	}
}

// rebalance makes an item's one move.
func (w *worker) rebalance(ctx context.Context) (result string, _ error) {
	it, planned := w.it, w.it.Planned
	if err := w.dropUnbegun(ctx); err != nil {
		return "", err
	}
	if err := w.resumeMoves(ctx); err != nil {
		return "", err
	}
	for {
		server, c, err := w.reread(ctx, it.Name)
		switch {
		case err != nil:
			return "", err
		case server.Host == "":
			return "is on no host, or has been deleted", nil
		case server.Host == planned.To:
			return "is on " + planned.To, nil
		case len(it.Moves) > 0: // It has failed, or someone has moved the server on.
			return "", Refusal(cmp.Or(it.Moves[0].Error, "it has been moved on to "+server.Host))
		}
		state := w.Scheduler.Status()
		stale := state.Live && time.Now().Add(-state.Age).Before(w.began.Add(roomFreedWithin))
		earlier, err := w.earlierMove(ctx)
		if err != nil {
			return "", err
		}
		move, err := c.checkPlanned(ctx, &server, planned)
		if refused(err) && earlier != "" {
			return "", errors.New("waiting for the move of " + earlier + ": " + err.Error())
		} else if refused(err) && stale {
			return "", errors.New("waiting for a newer host state: " + err.Error())
		} else if err != nil {
			return "", err
		}
		if err := w.halted(ctx); err != nil {
			return "", err
		}
		if err := w.moveAndWait(ctx, move); err != nil {
			return "", err
		}
	}
}

// earlierMove names one that is under way and has the same source or target, or is empty.
// The plan may count on its end, as when a hint names the server that it moves.
func (w *worker) earlierMove(ctx context.Context) (name string, _ error) {
	own := w.it.Planned
	err := w.update(ctx, func() {
		for _, it := range w.it.of.inWork {
			if move := it.Planned; move.Turn < own.Turn && (move.From == own.From || move.To == own.To) {
				name = it.Name
			}
		}
	})
	return name, err
}

// dropUnbegun forgets a stored move that the cloud is not making, so that it is checked again in full.
func (w *worker) dropUnbegun(ctx context.Context) error {
	if len(w.it.Moves) == 0 || !w.it.Moves[0].Pending {
		return nil
	}
	move := w.it.Moves[0]
	server, err := w.Cloud.Server(ctx, move.Server)
	if errors.Is(err, hoststate.ErrNotFound) {
		return nil
	} else if err != nil || server.Busy != "" || server.Host != move.From {
		return err
	}
	return w.dropMove(ctx, &move)
}

func (p *dryRun) rebalance(ctx context.Context, it *item) error {
	server, err := p.cloud.Server(ctx, it.Name)
	switch {
	case errors.Is(err, hoststate.ErrNotFound):
		p.warn(it.Name, "there is no such server")
		return nil
	case err != nil:
		return err
	case server.Host == it.Planned.To:
		p.warn(it.Name, "is on %s already", server.Host)
		return nil
	}
	move, err := p.chooser().checkPlanned(ctx, &server, it.Planned)
	return p.applyOrReport(ctx, it, err, move)
}
