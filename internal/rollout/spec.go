// Package rollout adds and maintains hosts in parallel, within a budget, and
// brings servers back to their data. docs/rollouts.md describes its behaviour.
//
// Who may go next is decided by advance, a function of the durable state, the
// cloud's facts and the time. The [Engine] stores each decision before a worker
// acts on it, and a worker stores each step's result before the next.
package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// Action is what a rollout does.
type Action string

// The actions. Only Add and Maintain run the hook. Restore undoes a Drain, or what a
// failed rollout left. The items of a Repair and of a Rebalance are servers.
const (
	Add      Action = "add"
	Maintain Action = "maintain"
	Drain    Action = "drain"
	Restore  Action = "restore"
	Repair   Action = "repair"
	// Rebalance makes the moves of a plan.
	Rebalance Action = "rebalance"
)

func (a Action) runsHook() bool { return a == Add || a == Maintain }

// takesOut says that hosts are out of service meanwhile, and so share the slots and obey the quorum rules.
func (a Action) takesOut() bool { return a.runsHook() || a == Drain }

// Limits on rollouts.
const (
	// MaxNames bounds the hosts or servers of one rollout, and each of its lists.
	MaxNames  = 1000
	maxLabels = 16
	maxMoves  = 64
	maxOpen   = 100
	// keptEnded is how many ended rollouts are remembered.
	keptEnded          = 100
	defaultSlotTimeout = 4 * time.Hour
)

// Spec is an operator's request. Quorum, Machines and Sets map names to hosts.
type Spec struct {
	Action       Action              `json:"action"                  yaml:"action"`
	Hosts        []string            `json:"hosts,omitempty"         yaml:"hosts"`
	Sets         map[string][]string `json:"sets,omitempty"          yaml:"sets"`
	Budget       *int                `json:"budget,omitempty"        yaml:"budget"`
	Approved     bool                `json:"approved,omitempty"      yaml:"approved"`
	Quorum       map[string][]string `json:"quorum,omitempty"        yaml:"quorum"`
	QuorumLabels []string            `json:"quorum_labels,omitempty" yaml:"quorum_labels"`
	Machines     map[string][]string `json:"machines,omitempty"      yaml:"machines"`
	MaxFailures  *int                `json:"max_failures,omitempty"  yaml:"max_failures"`
	SlotTimeout  string              `json:"slot_timeout,omitempty"  yaml:"slot_timeout"`
	SoleCopy     Choice              `json:"sole_copy,omitempty"     yaml:"sole_copy"`
	Unmovable    Choice              `json:"unmovable,omitempty"     yaml:"unmovable"`
	Detached     Choice              `json:"detached,omitempty" yaml:"detached"`
	Choices      map[string]Choice   `json:"choices,omitempty" yaml:"choices"`
	MovesPerHost int                 `json:"moves_per_host,omitempty" yaml:"moves_per_host"`
	Join         bool                `json:"join,omitempty"          yaml:"join"`
	// Servers, if given, are all that a Repair looks at.
	Servers []string `json:"servers,omitempty" yaml:"servers"`
	// Moves are those of a Rebalance, in order.
	Moves []PlannedMove `json:"moves,omitempty" yaml:"moves"`
}

func refuse(code scheduler.Code, format string, args ...any) error {
	return &scheduler.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A name cannot pass for an option or a second word in a hook's command line.
var (
	namePattern  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]{0,254}$`)
	podPattern   = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$`)
	labelPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]{0,252}/)?[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
)

func checkNames(field string, names []string) error {
	if len(names) > MaxNames {
		return scheduler.Invalid(field, "has %d names, and the limit is %d", len(names), MaxNames)
	}
	for _, name := range names {
		if !namePattern.MatchString(name) {
			return scheduler.Invalid(field,
				"%.80q is not a name of up to 255 letters, digits or . _ : @ - that begins with a letter or digit", name)
		}
	}
	return nil
}

// checkServers also takes a pod, as namespace/name.
func checkServers(ids []string) error {
	var names []string
	for _, id := range ids {
		if len(id) > maxIDBytes || !podPattern.MatchString(id) {
			names = append(names, id)
		}
	}
	if len(ids) > MaxNames {
		names = ids
	}
	return checkNames("servers", names)
}

func checkLists(field string, lists map[string][]string, exclusive bool) error {
	names := slices.Sorted(maps.Keys(lists))
	if err := checkNames(field, names); err != nil {
		return err
	}
	var all []string
	owner := map[string]string{}
	for _, name := range names {
		for _, host := range lists[name] {
			if other := owner[host]; exclusive && other != "" && other != name {
				return scheduler.Invalid(field, "%.80q is in both %s and %s", host, other, name)
			}
			owner[host], all = name, append(all, host)
		}
	}
	return checkNames(field, all)
}

func checkCount(field string, count *int) error {
	if count != nil && (*count < 1 || *count > MaxNames) {
		return scheduler.Invalid(field, "must be between 1 and %d", MaxNames)
	}
	return nil
}

func checkChoice[T ~string](field string, given T, allowed ...T) error {
	if !slices.Contains(allowed, given) {
		return scheduler.Invalid(field, "must be one of %v", allowed)
	}
	return nil
}

// prepare checks a request, and fills in its defaults.
func (s *Spec) prepare() error {
	s.Budget, s.MaxFailures = cmp.Or(s.Budget, new(1)), cmp.Or(s.MaxFailures, new(1))

	return cmp.Or(
		checkChoice("action", s.Action, Add, Maintain, Drain, Restore, Repair, Rebalance),
		checkNames("hosts", s.Hosts), checkLists("sets", s.Sets, true), checkNames("hosts", s.hosts()),
		checkLists("quorum", s.Quorum, false), checkLists("machines", s.Machines, true), checkServers(s.Servers),
		checkCount("budget", s.Budget), checkCount("max_failures", s.MaxFailures),
		s.prepareChoices(), s.checkMoves(), s.checkRest(),
	)
}

func (s *Spec) checkRest() error {
	timeout, err := time.ParseDuration(s.SlotTimeout)
	switch {
	case s.SlotTimeout != "" && (err != nil || timeout <= 0):
		return scheduler.Invalid("slot_timeout", "must be a length of time, such as 90m or 12h")
	case len(s.QuorumLabels) > maxLabels || slices.ContainsFunc(s.QuorumLabels, func(key string) bool {
		return !labelPattern.MatchString(key)
	}):
		return scheduler.Invalid("quorum_labels", "must be at most %d keys of pod labels", maxLabels)
	case s.Action != Repair && s.Action != Rebalance && len(s.hosts()) == 0:
		return scheduler.Invalid("hosts", "name at least one host, here or in sets")
	case s.Action != Repair && len(s.Servers) > 0:
		return scheduler.Invalid("servers", "is for the action repair")
	case s.Join && !s.Action.runsHook():
		return scheduler.Invalid("join", "is not for the action %s", s.Action)
	case s.MovesPerHost < 0 || s.MovesPerHost > maxMoves:
		return scheduler.Invalid("moves_per_host", "must be between 1 and %d", maxMoves)
	}
	return nil
}

// hosts lists each host once, in name order.
func (s *Spec) hosts() []string {
	all := slices.Clone(s.Hosts)
	for _, hosts := range s.Sets {
		all = append(all, hosts...)
	}
	return texts.Set(all)
}

// slotTimeout has no default in a rebalance, whose moves wait only for one another.
func (s *Spec) slotTimeout() time.Duration {
	if s.Action == Rebalance && s.SlotTimeout == "" {
		return math.MaxInt64
	}
	timeout, _ := time.ParseDuration(s.SlotTimeout) // It is valid or empty.
	return cmp.Or(timeout, defaultSlotTimeout)
}

// listOfEach returns, for each host of some lists, the first name among those that have it.
func listOfEach(lists map[string][]string) map[string]string {
	first := map[string]string{}
	for name, hosts := range lists {
		for _, host := range hosts {
			if other, found := first[host]; !found || name < other {
				first[host] = name
			}
		}
	}
	return first
}
