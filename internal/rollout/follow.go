package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/report/locality"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/wait"
)

// FollowPolicy says whether volumes are brought to their servers, and how many and how much at once.
type FollowPolicy struct {
	Move        bool
	Budget      int
	MaxMovingGB float64
}

// SetFollowPolicy may be called at any time. A new budget is for the next repair.
func (e *Engine) SetFollowPolicy(policy FollowPolicy) { e.policy.Store(&policy) }

// FollowPolicy returns the present one.
func (e *Engine) FollowPolicy() FollowPolicy { return *cmp.Or(e.policy.Load(), &FollowPolicy{}) }

const (
	// looksPerPass bounds the volumes that one pass reads from the cloud.
	looksPerPass = 16
	// longestRecheck is the pause, at most, between looks at a volume that cannot move.
	longestRecheck = 5 * time.Minute
)

// placement is a volume that is away from its server, and where the two are.
type placement struct {
	Volume string `json:"volume"`
	Pool   string `json:"pool"`
	Server string `json:"server"`
	Host   string `json:"host"`
}

func placementOf(s locality.Stray) placement {
	return placement{Volume: s.Volume.ID, Pool: s.Volume.Pool, Server: s.Server.InstanceID, Host: s.Server.Host}
}

// follower brings data to its server. It judges each stray of the locality report, and queues
// those that can move in one repair, whose workers judge them again and move them.
//
//	away ──► judged ──► queued ──► moving ──► ended ──► counted in the volume's history
//	           ▲  └─► stays, with a reason                             │
//	           └───────────────────────────────────────────────────────┘
type follower struct {
	*leader
	history *followHistory
	cases   map[placement]*strayCase
	// ended counts the items by how they ended, under the journal's lock.
	ended map[Step]int
	// verdicts is replaced, and never changed.
	verdicts atomic.Pointer[map[placement]locality.Verdict]
}

// strayCase is what the follower keeps in memory about a stray.
type strayCase struct {
	verdict locality.Verdict
	// logged has the statuses that the log has been told of.
	logged []string
	// looks counts those at the cloud since the server had another status. The next is at due.
	looks        int
	due          time.Time
	serverStatus string
}

func newFollower(t *leader, tables store.Tables) *follower {
	return &follower{leader: t, history: newFollowHistory(tables), ended: map[Step]int{}}
}

// Verdict tells what is being done about a stray. It is nil unless this replica runs rollouts, with the policy to move.
func (e *Engine) Verdict(stray locality.Stray) *locality.Verdict {
	if verdict, found := e.verdicts()[placementOf(stray)]; found {
		return &verdict
	}
	return nil
}

func (e *Engine) verdicts() map[placement]locality.Verdict {
	if t := e.current.Load(); t != nil {
		if verdicts := t.follower.verdicts.Load(); verdicts != nil {
			return *verdicts
		}
	}
	return nil
}

func (f *follower) run(ctx context.Context) {
	for failing := false; wait.Sleep(ctx, f.Poll); {
		err := f.pass(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.Log.Warn("volumes cannot follow their servers", "error", err)
		}
		failing = err != nil
	}
}

func (f *follower) pass(ctx context.Context) error {
	if err := f.countEnded(ctx); err != nil {
		return err
	}
	report := f.Locality()
	if report == nil || !f.FollowPolicy().Move {
		f.cases = nil
		f.verdicts.Store(nil)
		return nil
	}
	agenda, err := f.agenda(ctx)
	if err != nil {
		return err
	}
	if err := f.history.review(ctx, report, agenda, time.Now().UTC()); err != nil {
		return err
	}
	defer f.publish()
	due := f.sort(report, agenda)
	for _, stray := range due[:min(len(due), looksPerPass)] {
		if err := f.look(ctx, stray); err != nil {
			return err
		}
	}
	return nil
}

// sort gives a verdict to each stray that needs no look at the cloud, and returns
// those that are due one, the longest due first.
func (f *follower) sort(report *locality.Report, agenda *agenda) (due []locality.Stray) {
	cases, now, policy := map[placement]*strayCase{}, time.Now(), f.FollowPolicy()
	for stray := range report.Strays() {
		at := placementOf(stray)
		c := cmp.Or(f.cases[at], &strayCase{verdict: verdictf(StatusBusy, "it has not been looked at yet")})
		cases[at] = c
		known := cmp.Or(agenda.inProgress[at.Volume], f.history.forbids(at, now),
			agenda.forbids(stray, policy), agenda.queueClosed)
		if known.Status != "" || c.serverStatus != stray.Server.Status {
			c.verdict, c.looks, c.due, c.serverStatus = cmp.Or(known, c.verdict), 0, time.Time{}, stray.Server.Status
		}
		if known.Status == "" && !now.Before(c.due) {
			due = append(due, stray)
		}
	}
	f.cases = cases
	slices.SortStableFunc(due, func(a, b locality.Stray) int {
		return cases[placementOf(a)].due.Compare(cases[placementOf(b)].due)
	})
	return due
}

// look judges a stray by the cloud itself, and queues it if it can move.
func (f *follower) look(ctx context.Context, stray locality.Stray) error {
	at := placementOf(stray)
	c := f.cases[at]
	c.looks++
	c.due = time.Now().Add(wait.Backoff(c.looks, f.Poll, longestRecheck))
	_, verdict, err := f.judge(ctx, stray)
	if err != nil {
		verdict = verdictf(StatusBusy, "%v", err)
	}
	if verdict.Status != "" {
		c.verdict = verdict
		return nil
	}
	return f.update(ctx, func() { c.verdict = f.enqueue(at, stray.Volume.SizeGB, time.Now().UTC()) })
}

// publish shows the verdicts, and logs each kind of reason for which a stray stays once.
func (f *follower) publish() {
	verdicts := make(map[placement]locality.Verdict, len(f.cases))
	for at, c := range f.cases {
		verdicts[at] = c.verdict
		if status := c.verdict.Status; !slices.Contains(unloggedStatuses, status) && !slices.Contains(c.logged, status) {
			c.logged = append(c.logged, status)
			f.Log.Info("a volume stays away from its server", "volume", at.Volume, "pool", at.Pool, "server", at.Server,
				"host", at.Host, "status", status, "reason", c.verdict.Reason)
		}
	}
	f.verdicts.Store(&verdicts)
}

// countEnded enters the items that have ended in their volumes' histories, and then marks them as counted.
func (f *follower) countEnded(ctx context.Context) error {
	var items []*item
	var endings []ending
	if err := f.update(ctx, func() {
		for it := range f.all.followItems() {
			if it.Step.Ended() && !it.Follow.Counted {
				items, endings = append(items, it), append(endings, it.ending())
			}
		}
	}); err != nil || items == nil {
		return err
	}
	if err := f.history.count(ctx, endings); err != nil {
		return err
	}
	return f.update(ctx, func() {
		for i, it := range items {
			it.Follow.Counted = true
			it.markDirty()
			f.ended[endings[i].step]++
		}
	})
}
