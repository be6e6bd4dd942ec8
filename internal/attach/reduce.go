package attach

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/requestid"
)

// Executor carries out the batches of one kind of target. It is called for
// several targets at a time, but never twice at a time for one.
type Executor interface {
	// Execute finishes every step, and the steps of one volume in their order.
	Execute(ctx context.Context, target string, steps []*Step)
}

// Repairer is an [Executor] whose work can be left half done.
type Repairer interface {
	// Load reads its durable state when this replica becomes leader. A write that fails
	// later must be reported to abort, which ends its leadership.
	Load(ctx context.Context, tables store.Tables, abort func(error)) error
	// Unsettled names the targets for which Repair has work now.
	Unsettled() []string
	// Repair takes half-done work forward or back, and reports the outcomes that
	// it learns; report ignores finished operations. It takes turns with Execute.
	Repair(ctx context.Context, target string, report func(operations []string, outcome Outcome))
}

// Step is one execution, which serves one or more equal requests.
type Step struct {
	*Request
	// Undone are attaches that this detach makes needless. An executor authorises
	// each, and finishes or runs those that it takes out of the list.
	Undone []*Step

	tickets []*Ticket
	// place is the step's position in its batch.
	place  int
	finish func([]*Ticket, Outcome)
}

// Finish records the outcome of the step's requests. A detach that succeeded also
// finishes the attaches that it undid. One that failed undid nothing, and returns
// them: they are the next steps for the volume.
func (s *Step) Finish(outcome Outcome) (next []*Step) {
	if outcome.Failure != nil {
		next = s.Undone
	} else {
		for _, attach := range s.Undone {
			attach.Finish(Outcome{Saved: Undone})
		}
	}
	s.finish(s.tickets, outcome)
	return next
}

func (s *Step) operationIDs() (ids []string) {
	for _, ticket := range s.tickets {
		ids = append(ids, ticket.ID)
	}
	return ids
}

// traced makes calls to the cloud carry the id of the step's first request.
func (s *Step) traced(ctx context.Context) context.Context {
	return requestid.WithRequestID(ctx, s.tickets[0].requestID)
}

// reduce turns a batch into the fewest steps that leave the target in the same
// state, in the order of arrival. No request is served by another caller's step.
func reduce(batch []*Ticket, finish func([]*Ticket, Outcome)) (steps []*Step) {
	byVolume := map[string][]*Step{}
	for place, ticket := range batch {
		step := &Step{Request: ticket.request, tickets: []*Ticket{ticket}, place: place, finish: finish}
		byVolume[step.VolumeID] = fold(byVolume[step.VolumeID], step)
	}
	steps = slices.Concat(slices.Collect(maps.Values(byVolume))...)
	slices.SortFunc(steps, func(a, b *Step) int { return a.place - b.place })
	return steps
}

// fold adds a step to those of its volume.
func fold(steps []*Step, step *Step) []*Step {
	if step.Action == Detach {
		kept := len(steps)
		for kept > 0 && steps[kept-1].Action == Attach {
			kept--
		}
		steps, step.Undone = steps[:kept], slices.Clone(steps[kept:])
	}
	if len(steps) == 0 || !steps[len(steps)-1].sameAs(step.Request) {
		return append(steps, step)
	}
	last := steps[len(steps)-1]
	last.tickets = append(last.tickets, step.tickets...)
	last.Undone = append(last.Undone, step.Undone...)
	return steps
}
