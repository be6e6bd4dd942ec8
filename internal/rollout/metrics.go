package rollout

import (
	"context"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth/berth/hoststate"
)

var (
	rolloutsMetric = prometheus.NewDesc("berth_rollouts", "Rollouts that are open, by state.", []string{"state"}, nil)
	failedMetric   = prometheus.NewDesc("berth_rollout_last_failure_timestamp_seconds",
		"When a host of a rollout that is still kept last failed; 0 if none has.", nil, nil)
	stalledMetric = prometheus.NewDesc("berth_rollout_stalled_seconds",
		"The longest time for which nothing has happened in a running rollout, or in a paused one that holds a slot.",
		nil, nil)
	disabledMetric = prometheus.NewDesc("berth_rollout_hosts_disabled",
		"Hosts that a rollout has left disabled, by whether it drained them or failed.", []string{"cause"}, nil)
	stoppedMetric = prometheus.NewDesc("berth_rollout_servers_stopped",
		"Servers that a rollout has stopped, and not started again.", nil, nil)
	rebalancedMetric = prometheus.NewDesc("berth_rebalance_moves_total",
		"Moves of rebalances that have ended, by outcome.", []string{"outcome"}, nil)
)

// scrapeWait is how long a scrape waits for a write to the store.
const scrapeWait = time.Second

// Describe makes the engine a [prometheus.Collector].
func (*Engine) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		rolloutsMetric, failedMetric, stalledMetric, disabledMetric, stoppedMetric, rebalancedMetric,
		straysMetric, movingMetric, followsMetric,
	} {
		out <- desc
	}
}

// Collect reports only on the replica that runs rollouts.
func (e *Engine) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeWait)
	defer cancel()
	t := e.current.Load()
	if t == nil || t.acquire(ctx) != nil {
		return
	}
	f := t.all.figures(time.Now())
	follows := followFigures{ended: maps.Clone(t.follower.ended)}
	_, follows.movingGB = t.all.followRollout().moving()
	t.release()
	if e.FollowPolicy().Move {
		follows.collect(e, out)
	}

	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for _, state := range []State{Unapproved, Running, Paused} {
		gauge(rolloutsMetric, float64(f.states[state]), string(state))
	}
	for outcome, moves := range map[string]uint64{"succeeded": e.movesSucceeded.Load(), "failed": e.movesFailed.Load()} {
		out <- prometheus.MustNewConstMetric(rebalancedMetric, prometheus.CounterValue, float64(moves), outcome)
	}
	gauge(failedMetric, float64(f.failedAt))
	gauge(stalledMetric, f.stalled.Seconds())
	gauge(stoppedMetric, float64(f.stopped))
	disabled := map[string]float64{"drained": 0, "failed": 0}
	if e.Scheduler.View(func(s *hoststate.Snapshot) {
		for name, cause := range f.out {
			if h := s.Host(name); h != nil && !h.Enabled {
				disabled[cause]++
			}
		}
	}) == nil {
		for cause, count := range disabled {
			gauge(disabledMetric, count, cause)
		}
	}
}

type figures struct {
	states   map[State]int
	failedAt int64
	stalled  time.Duration
	stopped  int
	// out has the cause for each host that a rollout has left out of service.
	out map[string]string
}

func (all rollouts) figures(now time.Time) figures {
	f := figures{states: map[State]int{}, out: map[string]string{}}
	for _, r := range all {
		f.states[r.State]++
		quiet, holdsSlot := now.Sub(r.CreatedAt), false
		for _, it := range r.items {
			quiet = min(quiet, now.Sub(it.Events[len(it.Events)-1].At), now.Sub(it.began()))
			holdsSlot = holdsSlot || it.Step.holdsSlot()
			f.add(it)
		}
		if r.State == Running || r.State == Paused && holdsSlot {
			f.stalled = max(f.stalled, quiet)
		}
	}
	return f
}

func (f *figures) add(it *item) {
	f.stopped += len(it.Stopped)
	if it.Step == StepFailed {
		f.failedAt = max(f.failedAt, it.Since.Unix())
	}
	for _, host := range it.Hosts {
		if it.Out && it.Step == StepSucceeded {
			f.out[host] = "drained"
		} else if it.Out {
			f.out[host] = "failed"
		}
	}
}
