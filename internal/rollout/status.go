package rollout

import (
	"cmp"
	"slices"
	"time"
)

// Status is a rollout as the API shows it.
type Status struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	State  State  `json:"state"`
	// Ending is the state that a running rollout takes once its slots are free.
	Ending      State     `json:"ending,omitempty"`
	Budget      int       `json:"budget"`
	Failures    int       `json:"failures"`
	MaxFailures int       `json:"max_failures"`
	CreatedAt   time.Time `json:"created_at"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
	// Follows says that locality.on_attach began this repair, and that Hosts lists volumes.
	Follows bool `json:"follows,omitempty"`
	Actors
	Slots []Slot `json:"slots"`
	// Hosts is in the order of their turns. In a repair or a rebalance it lists servers.
	Hosts []HostStatus `json:"hosts"`
}

// Slot is held by a machine, which has its host's name unless it has several.
type Slot struct {
	Host    string    `json:"host"`
	Node    string    `json:"node,omitempty"`
	TakenAt time.Time `json:"taken_at"`
}

// HostStatus is one host's progress. The hosts of a machine share their step.
type HostStatus struct {
	Name    string    `json:"name"`
	Machine string    `json:"machine,omitempty"`
	Set     string    `json:"set,omitempty"`
	Step    Step      `json:"step"`
	Since   time.Time `json:"since"`
	// Event is what it waits for, or else what last happened.
	Event  string    `json:"event"`
	Error  string    `json:"error,omitempty"`
	Events []Event   `json:"events,omitempty"`
	Hooks  []HookRun `json:"hooks,omitempty"`
	// Moves, Left and Stopped are given with the first host of a machine.
	Moves []Move `json:"moves,omitempty"`
	Left  []Left `json:"left,omitempty"`
	// Stopped lists the servers that Berth has stopped, and not started again.
	Stopped []Ref `json:"stopped,omitempty"`
}

func (r *rollout) status(full bool) Status {
	status := Status{
		ID: r.ID, Action: r.Spec.Action, State: r.State, Budget: r.Budget,
		Failures: r.failures(), MaxFailures: *r.Spec.MaxFailures, CreatedAt: r.CreatedAt, EndedAt: r.EndedAt,
		Follows: r.Follows, Actors: r.Actors,
	}
	if !r.State.Ended() {
		status.Ending = r.Ending
	}
	for _, it := range r.items {
		if it.Step.holdsSlot() {
			status.Slots = append(status.Slots, Slot{Host: it.Name, Node: it.Node, TakenAt: it.TakenAt})
		}
		names := it.Hosts
		if names == nil {
			names = []string{it.Name}
		}
		for _, name := range names {
			host := it.status(name, full)
			host.Set = r.setOf[name]
			status.Hosts = append(status.Hosts, host)
		}
	}
	return status
}

func (it *item) status(name string, full bool) HostStatus {
	host := HostStatus{
		Name: name, Step: it.Step, Since: it.Since, Error: it.Error,
		Event: cmp.Or(it.waitsFor(), it.Events[len(it.Events)-1].Message),
	}
	if it.of.State == Unapproved {
		host.Event = "the rollout is not approved"
	} else if it.of.State == Paused && !it.Step.Ended() {
		host.Event = "the rollout is paused; last: " + it.Events[len(it.Events)-1].Message
	}
	if name != it.Name {
		host.Machine = it.Name
	}
	if !full {
		return host
	}
	host.Events = slices.Clone(it.Events)
	host.Hooks = slices.DeleteFunc(slices.Clone(it.Hooks), func(run HookRun) bool { return run.Host != name })
	if it.Hosts == nil || name == it.Hosts[0] {
		host.Moves, host.Left, host.Stopped = slices.Clone(it.Moves), it.Left, slices.Clone(it.Stopped)
	}
	return host
}
