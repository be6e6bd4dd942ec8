package rollout_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
)

type storedRollout struct {
	ID, State, Ending string
	Budget            int
	Spec              rollout.Spec
}

type storedHost struct {
	Name, Step, Error string
	Since             time.Time
	TakenAt           time.Time `json:"taken_at"`
	Hooks             []struct{}
	of                string
}

func (h storedHost) inSlot() bool {
	return slices.Contains([]string{"Draining", "Posting", "Resolving", "Returning"}, h.Step)
}

// referee is a store that checks each commit against the rules, as the manual gives them.
type referee struct {
	store.Tables
	world

	mu       sync.Mutex
	rollouts map[string]storedRollout
	state    map[string]storedHost
	finished map[string]int
	joining  int
	failing  int
	// late says that the next commit also holds decisions from before, when the state was another.
	late   bool
	faults []string
}

func newReferee(w world, tables store.Tables) *referee {
	return &referee{
		Tables: tables, world: w, rollouts: map[string]storedRollout{}, state: map[string]storedHost{},
		finished: map[string]int{},
	}
}

func (r *referee) expect(holds bool, format string, args ...any) {
	if !holds {
		r.faults = append(r.faults, fmt.Sprintf(format, args...))
	}
}

func (r *referee) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *referee) failCommits(n int) { r.locked(func() { r.failing = n }) }

func (r *referee) verdict() (faults []string) {
	r.locked(func() { faults = r.faults })
	return faults
}

func (r *referee) finishedHooks(host, action string) (n int) {
	r.locked(func() { n = r.finished[action+host] })
	return n
}

func (r *referee) hookBegan(host, action string) {
	r.locked(func() {
		step := "Posting"
		if action == "join" {
			step, r.joining = "Joining", r.joining+1
		}
		r.expect(r.state[host].Step == step, "the %s hook ran for %+v", action, r.state[host])
		r.expect(r.finished[action+host] == 0, "the finished %s hook of %s ran again", action, host)
		r.expect(r.joining <= 1, "%s joins beside another", host)
	})
}

func (r *referee) hookEnded(host, action string, finished bool) {
	r.locked(func() {
		if action == "join" {
			r.joining--
		}
		if finished {
			r.finished[action+host]++
		}
	})
}

func (r *referee) Commit(ctx context.Context, table string, base store.Revision, changes []store.Change) (store.Revision, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if table == "rollouts" && len(changes) > 0 && r.failing > 0 {
		r.failing, r.late = r.failing-1, true
		return 0, errors.New("the store is down")
	}
	revision, err := r.Tables.Commit(ctx, table, base, changes)
	if table == "rollouts" && err == nil {
		r.judge(changes)
	}
	return revision, err
}

func (r *referee) judge(changes []store.Change) {
	var granted []string
	before := maps.Clone(r.state)
	for _, change := range changes {
		var row struct {
			Rollout *storedRollout
			Of      string
			Item    storedHost
		}
		r.expect(json.Unmarshal(change.Value, &row) == nil, "%s is not JSON", change.Key)
		if row.Rollout != nil {
			r.rollouts[row.Rollout.ID] = *row.Rollout
			continue
		}
		row.Item.of = row.Of
		old, next := before[row.Item.Name], row.Item
		r.state[next.Name] = next
		if next.inSlot() && !old.inSlot() {
			r.expect(old.TakenAt.IsZero(), "%s has a second slot", next.Name)
			granted = append(granted, next.Name)
		}
		if strings.HasPrefix(next.Error, "no slot") && old.Step == "AwaitingSlot" {
			limit, _ := time.ParseDuration(r.rollouts[row.Of].Spec.SlotTimeout)
			r.expect(next.Since.Sub(old.Since) >= limit, "%s gave up early", next.Name)
		}
	}
	if r.late && len(changes) > 0 {
		r.late, granted = false, nil
	}
	for _, host := range granted {
		r.expect(r.blocker(host) == "", "%s took a slot although %s", host, r.blocker(host))
		for name, other := range r.state {
			r.expect(other.Step != "AwaitingSlot" || name > host || r.heldBack(name, host), "%s overtook %s", host, name)
		}
	}
}

// heldBack reports whether a host could not have had the slot that another took.
func (r *referee) heldBack(name, taker string) bool {
	taken := r.state[taker]
	r.state[taker] = storedHost{Name: taker, Step: "AwaitingSlot", of: taken.of}
	defer func() { r.state[taker] = taken }()
	return r.blocker(name) != ""
}

// blocker names a rule against a host having a slot beside all the others that do.
func (r *referee) blocker(host string) string {
	of := r.rollouts[r.state[host].of]
	own, all, largest, failures, groups := 0, 0, 0, 0, [][]string{r.quorum}
	for _, stored := range r.rollouts {
		if stored.State == "running" {
			largest, groups = max(largest, stored.Budget), slices.AppendSeq(groups, maps.Values(stored.Spec.Quorum))
		}
	}
	for name, other := range r.state {
		if name != host && other.inSlot() {
			all++
		}
		if name != host && other.inSlot() && other.of == of.ID {
			own++
		}
		if other.Step == "Failed" && other.of == of.ID {
			failures++
		}
	}
	switch {
	case of.State != "running" || of.Ending != "" || failures >= *of.Spec.MaxFailures:
		return "its rollout is not to go on"
	case own >= of.Budget || all >= largest:
		return "the budget is used"
	}
	for _, group := range groups {
		if slices.Contains(group, host) && slices.ContainsFunc(group, func(other string) bool { return other != host && r.out(other) }) {
			return "a member of its group is out"
		}
	}
	for _, holders := range r.copies {
		others := slices.DeleteFunc(slices.Clone(holders), func(other string) bool { return other == host })
		if len(others) < len(holders) && !slices.ContainsFunc(others, func(other string) bool { return !r.out(other) }) &&
			slices.ContainsFunc(others, r.disturbed) {
			return "it has the last copy"
		}
	}
	return ""
}

func (r *referee) out(name string) bool {
	h := r.state[name]
	if h.Step == "Failed" && len(h.Hooks) == 1 && !r.isNew[name] {
		return true
	}
	return h.inSlot() || r.down[name] && !slices.Contains([]string{"AwaitingJoin", "Joining", "Succeeded"}, h.Step)
}

func (r *referee) disturbed(name string) bool {
	return !r.state[name].TakenAt.IsZero() && r.rollouts[r.state[name].of].State == "running"
}
