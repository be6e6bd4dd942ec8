package rebalance

import (
	"cmp"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Goal is what a plan's moves are for.
type Goal string

// The goals.
const (
	// MakeRoom lets a request be placed.
	MakeRoom Goal = "make_room"
	// Consolidate empties hosts.
	Consolidate Goal = "consolidate"
	// Spread evens out the load within each zone.
	Spread Goal = "spread"
	// Groups repairs the server groups whose policy is broken.
	Groups Goal = "groups"
)

// Goals lists them all.
var Goals = []Goal{MakeRoom, Consolidate, Spread, Groups}

// The defaults of [Options].
const (
	DefaultMaxMoves         = 100
	DefaultTolerancePercent = 10
)

// Options say what a plan is for, and what it may touch.
type Options struct {
	Goal Goal `json:"goal"`
	// Hosts are those that Consolidate is to empty. With none, it empties as many as it can.
	Hosts []string `json:"hosts,omitempty"`
	// TolerancePercent is the gap in load, in percentage points, that Spread accepts between two hosts.
	TolerancePercent *float64 `json:"tolerance_percent,omitempty"`
	// Soft has Groups repair the soft policies too.
	Soft bool `json:"soft,omitempty"`
	// No server leaves or goes to a host that is in IgnoreHosts, or is outside AvailabilityZone if that is set.
	IgnoreHosts      []string `json:"ignore_hosts,omitempty"`
	AvailabilityZone string   `json:"availability_zone,omitempty"`
	MaxMoves         *int     `json:"max_moves,omitempty"`
}

// Request asks for a plan.
type Request struct {
	Options
	// Boot is what MakeRoom makes room for.
	Boot *scheduler.Request
}

// validate checks a request, and fills in its defaults.
func (r *Request) validate() error {
	onlyFor := func(goal Goal, field string, given bool) error {
		if given && r.Goal != goal {
			return scheduler.Invalid(field, "is for the goal %s", goal)
		}
		return nil
	}
	if !slices.Contains(Goals, r.Goal) {
		return scheduler.Invalid("goal", "must be one of %v", Goals)
	}
	if err := cmp.Or(onlyFor(MakeRoom, "request", r.Boot != nil), onlyFor(Consolidate, "hosts", len(r.Hosts) > 0),
		onlyFor(Spread, "tolerance_percent", r.TolerancePercent != nil), onlyFor(Groups, "soft", r.Soft)); err != nil {
		return err
	}
	r.MaxMoves = cmp.Or(r.MaxMoves, new(DefaultMaxMoves))
	r.TolerancePercent = cmp.Or(r.TolerancePercent, new(float64(DefaultTolerancePercent)))
	switch tolerance := *r.TolerancePercent; {
	case *r.MaxMoves < 1 || *r.MaxMoves > rollout.MaxNames:
		return scheduler.Invalid("max_moves", "must be between 1 and %d", rollout.MaxNames)
	case !(tolerance >= 0 && tolerance <= 100):
		return scheduler.Invalid("tolerance_percent", "must be between 0 and 100")
	case len(r.Hosts) > rollout.MaxNames:
		return scheduler.Invalid("hosts", "has %d names, and the limit is %d", len(r.Hosts), rollout.MaxNames)
	case len(r.IgnoreHosts) > rollout.MaxNames:
		return scheduler.Invalid("ignore_hosts", "has %d names, and the limit is %d", len(r.IgnoreHosts), rollout.MaxNames)
	case r.Goal != MakeRoom:
		return nil
	case r.Boot == nil:
		return scheduler.Invalid("request", "is required for the goal %s", MakeRoom)
	case r.Boot.Move:
		return scheduler.Invalid("request.move", "must be false: room is made for new servers")
	}
	return decide.OrNil(decide.Validate(r.Boot))
}

// outside returns the hosts that the plan must leave as they are.
func (r *Request) outside(cloud *hoststate.Snapshot) (map[string]bool, error) {
	outside, zoneExists := map[string]bool{}, r.AvailabilityZone == ""
	for _, name := range r.IgnoreHosts {
		if outside[name] = true; cloud.Host(name) == nil {
			return nil, scheduler.Invalid("ignore_hosts", "there is no host %.80q", name)
		}
	}
	for h := range cloud.Hosts() {
		if r.AvailabilityZone == "" || slices.Contains(h.Zones, r.AvailabilityZone) {
			zoneExists = true
		} else {
			outside[h.Name] = true
		}
	}
	if !zoneExists {
		return nil, scheduler.Invalid("availability_zone", "no host is in %.80q", r.AvailabilityZone)
	}
	for _, name := range r.Hosts {
		if cloud.Host(name) == nil {
			return nil, scheduler.Invalid("hosts", "there is no host %.80q", name)
		} else if outside[name] {
			return nil, scheduler.Invalid("hosts", "ignore_hosts or availability_zone leaves %s out", name)
		}
	}
	return outside, nil
}
