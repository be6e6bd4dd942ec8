package openstack

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/wait"
)

// What one refresh spends on pending instances. Those that Nova has not
// acknowledged get less, because most of them are unknown to it.
const (
	maxAcceptedLookups = 64
	maxOtherLookups    = 8
	pendingTimeout     = 5 * time.Second
)

// pendingChecker finds the pending instances that will never appear.
type pendingChecker struct {
	api         *openstack.Session
	concurrency int
	logger      *slog.Logger

	round int
	// askedIn has the round in which each pending instance last had its turn.
	askedIn map[string]int
}

// gone never fails: a claim that cannot be looked up is kept until it can.
func (c *pendingChecker) gone(ctx context.Context, pending []hoststate.Pending, hosts []hoststate.Host) []string {
	ctx, cancel := context.WithTimeout(ctx, pendingTimeout)
	defer cancel()
	var mu sync.Mutex
	var gone []string
	err := wait.Each(ctx, c.concurrency, c.nextBatch(unreported(pending, hosts)),
		func(ctx context.Context, p hoststate.Pending) error {
			if c.isGone(ctx, p) {
				mu.Lock()
				defer mu.Unlock()
				gone = append(gone, p.InstanceID)
			}
			return nil
		})
	if err != nil {
		c.logger.Debug("not all pending instances were looked up", "error", err)
	}
	return texts.Set(gone)
}

func (c *pendingChecker) isGone(ctx context.Context, p hoststate.Pending) bool {
	found, err := openstack.Get[server](ctx, c.api.Nova("servers", p.InstanceID), "server")
	switch {
	case openstack.Missing(err):
		return p.Accepted
	case err != nil:
		c.logger.Debug("cannot look up a pending instance", "instance_id", p.InstanceID, "error", err)
		return false
	}
	// A failed server that has a host holds room there, as the next refresh will show.
	return found.Status == "DELETED" || (found.Status == "ERROR" && found.Host == "")
}

// unreported returns the pending instances that no host has and Nova may know.
func unreported(pending []hoststate.Pending, hosts []hoststate.Host) []hoststate.Pending {
	if len(pending) == 0 {
		return nil
	}
	sought := make(map[string]bool, len(pending))
	for _, p := range pending {
		sought[p.InstanceID] = isUUID(p.InstanceID)
	}
	for i := range hosts {
		for _, id := range hosts[i].Instances {
			delete(sought, id)
		}
	}
	return slices.DeleteFunc(slices.Clone(pending), func(p hoststate.Pending) bool { return !sought[p.InstanceID] })
}

// nextBatch picks the instances that have waited longest for a lookup.
func (c *pendingChecker) nextBatch(pending []hoststate.Pending) (chosen []hoststate.Pending) {
	c.round++
	askedIn := make(map[string]int, len(pending))
	for _, p := range pending {
		askedIn[p.InstanceID] = cmp.Or(c.askedIn[p.InstanceID], c.round)
	}
	slices.SortFunc(pending, func(a, b hoststate.Pending) int {
		return cmp.Or(cmp.Compare(askedIn[a.InstanceID], askedIn[b.InstanceID]), a.Since.Compare(b.Since))
	})
	c.round++
	budget := map[bool]int{true: maxAcceptedLookups, false: maxOtherLookups}
	for _, p := range pending {
		if budget[p.Accepted] > 0 {
			budget[p.Accepted]--
			askedIn[p.InstanceID] = c.round
			chosen = append(chosen, p)
		}
	}
	c.askedIn = askedIn
	return chosen
}
