package rollout

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
)

// State is where a whole rollout is.
type State string

// The states. The last three are final.
const (
	Unapproved State = "unapproved"
	Running    State = "running"
	Paused     State = "paused"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Cancelled  State = "cancelled"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s != Unapproved && s != Running && s != Paused }

// active says that a rollout in this state may hold slots.
func (s State) active() bool { return s == Running || s == Paused }

// Step is where one machine is.
type Step string

// The steps, in order. Moving is the one step of a repair or a rebalance. The last three are final.
const (
	CheckingHost   Step = "CheckingHost"
	CheckingConfig Step = "CheckingConfig"
	AwaitingSlot   Step = "AwaitingSlot"
	Draining       Step = "Draining"
	Posting        Step = "Posting"
	Resolving      Step = "Resolving"
	Returning      Step = "Returning"
	Moving         Step = "Moving"
	AwaitingJoin   Step = "AwaitingJoin"
	Joining        Step = "Joining"
	StepSucceeded  Step = "Succeeded"
	StepFailed     Step = "Failed"
	StepCancelled  Step = "Cancelled"
)

// Ended reports whether the step is final.
func (s Step) Ended() bool { return s == StepSucceeded || s == StepFailed || s == StepCancelled }

func (s Step) holdsSlot() bool {
	return s == Draining || s == Posting || s == Resolving || s == Returning || s == Moving
}

func (s Step) works() bool { return s.holdsSlot() || s == Joining }

func (s Step) notBegun() bool { return s == CheckingHost || s == CheckingConfig || s == AwaitingSlot }

// rollout is stored as JSON, and each of its items apart from it.
type rollout struct {
	ID     string `json:"id"`
	Spec   Spec   `json:"spec"`
	State  State  `json:"state"`
	Budget int    `json:"budget"`
	// Ending is the state that it will take once the work in hand is done.
	Ending    State     `json:"ending,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// ResumedAt restarts every time limit.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
	// Imported says that it came from an export, and has not been resumed. The cloud may have moved on.
	Imported bool `json:"imported,omitempty"`
	// Follows says that it is the follower's repair, whose items are volumes.
	Follows bool `json:"follows,omitempty"`
	Actors

	items itemList
	dirty bool
	index
	// waitingForSlot, unless empty, is what all items that have not begun wait for. None
	// has waited since before waitingSince. joining is the item, of any rollout, that is joining now.
	waitingForSlot string
	waitingSince   time.Time
	joining        *item
	// sharedInUse says who has the slots that rollouts share.
	sharedInUse string
}

// Actors records who gave a rollout's commands. The last two are the latest.
type Actors struct {
	CreatedBy   string `json:"created_by,omitempty"`
	ApprovedBy  string `json:"approved_by,omitempty"`
	CancelledBy string `json:"cancelled_by,omitempty"`
	PausedBy    string `json:"paused_by,omitempty"`
	ResumedBy   string `json:"resumed_by,omitempty"`
}

// item is what takes one slot: a machine with its hosts, a server to repair or move, or a volume that follows its server.
type item struct {
	Name  string    `json:"name"`
	Hosts []string  `json:"hosts,omitempty"`
	Step  Step      `json:"step"`
	Since time.Time `json:"since"`
	// Events is never empty.
	Events []Event `json:"events"`

	Follow  *followTask `json:"follow,omitempty"`
	Planned *moveTask   `json:"planned,omitempty"`

	// These are as the cloud had them when the slot was taken: a host that is
	// out of service may no longer show its groups and copies.
	TakenAt    time.Time `json:"taken_at,omitzero"`
	Node       string    `json:"node,omitempty"`
	WasEnabled []string  `json:"was_enabled,omitempty"`
	HadPools   []string  `json:"had_pools,omitempty"`
	Groups     []string  `json:"groups,omitempty"`
	Volumes    []string  `json:"volumes,omitempty"`

	Hooks     []HookRun `json:"hooks,omitempty"`
	Moves     []Move    `json:"moves,omitempty"`
	Evictions evictions `json:"evictions,omitzero"`
	// Left is what stays on the machine, or depends on it, during the outage.
	Left []Left `json:"left,omitempty"`
	// Stopped lists the servers that Berth has stopped, and is yet to start.
	Stopped []Ref `json:"stopped,omitempty"`
	// Enabling lists the volume services that Berth has begun to enable.
	Enabling []string `json:"enabling,omitempty"`
	// Inherited has the moves of the earlier rollout that left the machine out of service.
	Inherited []Move `json:"inherited,omitempty"`
	// Out says that the item has ended with something for a later rollout to put back.
	Out bool `json:"out,omitempty"`
	// GivesReason is unset on an item that an earlier release began, which gave no reason for a cordon.
	GivesReason bool `json:"gives_reason,omitempty"`
	// Ending and Error are set on an item that gives up, and is put back first.
	Ending Step   `json:"ending,omitempty"`
	Error  string `json:"error,omitempty"`

	of *rollout
	// waiting is what this item in particular waits for, and is not stored.
	waiting string
	// heldBack is what last kept it from a free slot.
	heldBack blocker
	dirty    bool
}

// Left is a server or a volume that a drain has not moved, as the operator chose.
type Left struct {
	Ref
	// Kind is "server" or "volume".
	Kind   string `json:"kind"`
	Choice Choice `json:"choice"`
	Why    string `json:"why"`
	// Setback is the failure to move it, which is not tried again.
	Setback string `json:"setback,omitempty"`
}

// Event is a line of an item's history.
type Event struct {
	At      time.Time `json:"at"`
	Step    Step      `json:"step"`
	Message string    `json:"message"`
}

// HookRun is the call of a hook for one host.
type HookRun struct {
	Host   string `json:"host"`
	Action string `json:"action"`
	// Attempts is above 1 if Berth was stopped while the hook ran.
	Attempts   int       `json:"attempts"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Error      string    `json:"error,omitempty"`
	Output     string    `json:"output,omitempty"`
	// ProviderID is what the cloud called the host once it had resolved.
	ProviderID string `json:"provider_id,omitempty"`
}

// Move takes a server to a host or, if it has Volume, that volume to a pool.
type Move struct {
	Server string `json:"server"`
	Volume string `json:"volume,omitempty"`
	// Name and Project are those of what moves.
	Name    string `json:"name,omitempty"`
	Project string `json:"project,omitempty"`
	From    string `json:"from"`
	// To is empty for a pod, which Kubernetes places, and in a plan for a volume that Longhorn places.
	To     string  `json:"to"`
	CopyGB float64 `json:"copy_gb"`
	// Homes lists the hosts that held the server's data.
	Homes []string `json:"homes,omitempty"`
	// LeftToNova names what only Nova can judge, so that it may refuse the host.
	LeftToNova []string `json:"left_to_nova,omitempty"`
	// Unpinned says that Nova chooses the host. To is where it is expected until the move has ended.
	Unpinned bool `json:"unpinned,omitempty"`
	// Relaxed says that the server's locality counts as best-effort.
	Relaxed bool `json:"relaxed,omitempty"`
	// Group is the affinity group that moves together, which Nova's scheduler would refuse.
	Group string `json:"group,omitempty"`
	// Pending says that the cloud may be working on it.
	Pending bool   `json:"pending,omitempty"`
	Error   string `json:"error,omitempty"`

	// One of these is set on a move that has just been chosen.
	volume  *Volume
	request *hoststate.Request
	// peers goes with volume. Their volumes move one at a time, so that each choice counts the one before.
	peers []string
}

const keptEvents = 30

func (it *item) note(now time.Time, format string, args ...any) {
	it.Events = append(it.Events, Event{At: now, Step: it.Step, Message: fmt.Sprintf(format, args...)})
	it.Events = it.Events[max(0, len(it.Events)-keptEvents):]
	it.waiting = ""
	it.markDirty()
}

func (it *item) enter(step Step, now time.Time, format string, args ...any) {
	it.setStep(step)
	it.Since = now
	it.note(now, format, args...)
}

func (it *item) fail(now time.Time, why string) {
	it.Error = why
	it.enter(StepFailed, now, "%s", why)
}

// leaveOut ends an item whose machine stays as it is, for a later rollout to put back.
func (it *item) leaveOut(step Step, now time.Time, why string) {
	if it.Out = it.of.Spec.Action != Add; step != StepSucceeded {
		it.Error = why
	}
	it.enter(step, now, "%s", why)
}

// began is when the item's time limit began to run.
func (it *item) began() time.Time {
	if it.of.ResumedAt.After(it.Since) {
		return it.of.ResumedAt
	}
	return it.Since
}

// newRollout makes one item for each entry of hostsByName.
func newRollout(id string, spec Spec, hostsByName map[string][]string, now time.Time) *rollout {
	r := &rollout{ID: id, Spec: spec, State: Unapproved, Budget: *spec.Budget, CreatedAt: now, dirty: true}
	if spec.Approved {
		r.State = Running
	}
	for _, name := range slices.Sorted(maps.Keys(hostsByName)) {
		it := &item{Name: name, Hosts: hostsByName[name]}
		r.add(it)
		it.enter(CheckingHost, now, "listed")
	}
	return r
}

// byName keeps the moves of a rebalance in the order of their plan.
func byName(a, b *item) int {
	return cmp.Or(a.turn()-b.turn(), strings.Compare(a.Name, b.Name), strings.Compare(a.of.ID, b.of.ID))
}

// rollouts is the whole durable state, oldest first.
type rollouts []*rollout

func (all rollouts) find(id string) *rollout {
	if at := slices.IndexFunc(all, func(r *rollout) bool { return r.ID == id }); at >= 0 {
		return all[at]
	}
	return nil
}

// approvedItems yields the items of all rollouts that have been approved, ended ones too.
func (all rollouts) approvedItems() iter.Seq[*item] {
	return func(yield func(*item) bool) {
		for _, r := range all {
			if r.State == Unapproved {
				continue
			}
			for _, it := range r.items {
				if !yield(it) {
					return
				}
			}
		}
	}
}

// closed says that a host in this step must be given no server.
func (s Step) closed() bool { return s == Draining || s == Posting || s == Resolving }
