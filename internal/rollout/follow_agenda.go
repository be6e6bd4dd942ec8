package rollout

import (
	"context"
	"maps"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/scheduler"
)

// commitments is what operators' rollouts are yet to do, which data that follows a server must not cross.
type commitments struct {
	// awaited has the rollout of each host, and of each server in a repair, whose turn has not ended.
	awaited map[string]string
	// leftOut has the rollout of each host that one has left disabled. Restoring it brings its servers back.
	leftOut map[string]string
}

func (all rollouts) commitments() *commitments {
	c := &commitments{awaited: map[string]string{}, leftOut: map[string]string{}}
	for it := range all.approvedItems() {
		if it.Hosts == nil && it.Follow == nil && !it.Step.Ended() {
			c.awaited[it.Name] = it.of.ID
		}
		for _, host := range it.Hosts {
			if !it.Step.Ended() {
				c.awaited[host] = it.of.ID
			} else if it.Out {
				c.leftOut[host] = it.of.ID
			}
		}
	}
	return c
}

// dropEnabled forgets the hosts that someone has put back by hand.
func (c *commitments) dropEnabled(in *scheduler.Scheduler) error {
	return in.View(func(s *hoststate.Snapshot) {
		maps.DeleteFunc(c.leftOut, func(host, _ string) bool { return factsOf(s.Host(host)).enabled })
	})
}

// forbids gives the verdict against a stray that needs only the report, the policy and the rollouts, if there is one.
func (c *commitments) forbids(stray locality.Stray, policy FollowPolicy) locality.Verdict {
	switch {
	case !policy.Move:
		return verdictf(StatusDisabled, "locality.on_attach is no longer move")
	case stray.Volume.LocalityDisabled:
		return verdictf(StatusDisabled, "its locality mode is disabled")
	case stray.Volume.SizeGB > policy.MaxMovingGB:
		return verdictf(StatusTooLarge, "it has %s, and locality.max_moving_gb is %v",
			hoststate.GB(stray.Volume.SizeGB), policy.MaxMovingGB)
	}
	for _, name := range append([]string{stray.Server.InstanceID, stray.Server.Host}, stray.Volume.Hosts...) {
		if id := c.awaited[name]; id != "" {
			return verdictf(StatusRollout, "%s is in rollout %s", name, id)
		}
		if id := c.leftOut[name]; id != "" {
			return verdictf(StatusRollout, "rollout %s has left %s out of service, and it is yet to be restored",
				id, name)
		}
	}
	return locality.Verdict{}
}

// agenda is what one pass of the follower knows of the rollouts.
type agenda struct {
	*commitments
	// inProgress has the verdict for each volume that is queued, moving, or yet to be counted.
	inProgress map[string]locality.Verdict
	// movedTo has the pool to which a rollout that is still kept last took each volume.
	movedTo map[string]string
	// queueClosed is set if no volume can be queued now.
	queueClosed locality.Verdict
}

func (f *follower) agenda(ctx context.Context) (*agenda, error) {
	a := &agenda{inProgress: map[string]locality.Verdict{}, movedTo: map[string]string{}}
	if err := f.update(ctx, func() {
		a.commitments, a.queueClosed = f.all.commitments(), f.all.followRollout().closed()
		for it := range f.all.approvedItems() {
			if it.Follow != nil && !it.Follow.Counted {
				a.inProgress[it.Name] = it.verdict()
			}
			for i := range it.Moves {
				if move := &it.Moves[i]; move.Volume != "" && move.Error == "" {
					a.movedTo[move.Volume] = move.To
				}
			}
		}
	}); err != nil {
		return nil, err
	}
	return a, a.dropEnabled(f.Scheduler)
}
