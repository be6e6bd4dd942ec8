package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
)

// world is a cloud and the fate of each host's hook.
type world struct {
	hosts       []string
	isNew, down map[string]bool
	fails       map[string]bool
	takes       map[string]time.Duration
	// quorum is an aggregate's group; each of copies holds one volume.
	quorum []string
	copies [][]string
}

func someOf(hosts []string, least, most int) *rapid.Generator[[]string] {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(hosts), least, most, rapid.ID)
}

func rarely(t *rapid.T, label string, oneIn int) bool {
	return rapid.IntRange(1, 100).Draw(t, label)%oneIn == oneIn-1
}

func drawWorld(t *rapid.T) (w world, cloud string) {
	w = world{isNew: map[string]bool{}, down: map[string]bool{}, fails: map[string]bool{}, takes: map[string]time.Duration{}}
	var entries []string
	allNew := rapid.Bool().Draw(t, "new hosts")
	for i := range rapid.IntRange(5, 10).Draw(t, "hosts") {
		name := fmt.Sprint("h", i)
		w.hosts, w.isNew[name] = append(w.hosts, name), allNew && i%2 == 0
		w.down[name], w.fails[name] = !w.isNew[name] && rarely(t, "down", 17), rarely(t, "fails", 7)
		w.takes[name] = time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second
		entries = append(entries, fmt.Sprintf("%s, enabled: %t, up: %t", name, !w.isNew[name], !w.down[name]))
	}
	w.quorum = someOf(w.hosts, 1, 3).Draw(t, "quorum")
	w.copies = rapid.SliceOfN(someOf(w.hosts, 2, 3), 1, 3).Draw(t, "copies")
	cloud = hosts(1024, entries...) +
		"aggregates: [{name: db, metadata: {'berth:quorum': db}, hosts: [" + strings.Join(w.quorum, ", ") + "]}]\nvolumes:\n"
	for i, holders := range w.copies {
		cloud += volume(fmt.Sprint("v", i), 1, holders...)
	}
	return w, cloud
}

// drawSpecs gives each host to one of up to three rollouts.
func (w world) drawSpecs(t *rapid.T) []rollout.Spec {
	specs := []rollout.Spec{{Action: rollout.Add}, {Action: rollout.Maintain}, {Action: rollout.Maintain}}
	for _, host := range w.hosts {
		at := 0
		if !w.isNew[host] {
			at = 1 + rapid.IntRange(0, 2).Draw(t, "rollout")/2
		}
		specs[at].Hosts = append(specs[at].Hosts, host)
	}
	for i := range specs {
		s := &specs[i]
		s.Budget, s.MaxFailures = new(rapid.IntRange(1, 5).Draw(t, "budget")), new(rapid.IntRange(1, 3).Draw(t, "failures"))
		s.Approved, s.Join = !rarely(t, "unapproved", 4), rapid.Bool().Draw(t, "join")
		s.SlotTimeout = rapid.SampledFrom([]string{"8m", "8m", "1m"}).Draw(t, "timeout")
		s.Quorum = map[string][]string{fmt.Sprint("own", i): someOf(w.hosts, 0, 3).Draw(t, "group")}
	}
	return slices.DeleteFunc(specs, func(s rollout.Spec) bool { return s.Hosts == nil })
}

// The real engine runs on a fake clock, and a referee judges all that it stores.
func TestTheRulesHoldThroughFailuresBudgetChangesAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, playRollouts) })
}

func playRollouts(t *rapid.T) {
	ctx := context.Background()
	w, cloud := drawWorld(t)
	judge := newReferee(w, store.NewMemory())
	r := newRig(t, cloud)
	r.journal = judge
	r.hook = hookFunc(func(ctx context.Context, call hookCall) error {
		judge.hookBegan(call.Host, call.Action)
		err := pause(ctx, w.takes[call.Host])
		if judge.hookEnded(call.Host, call.Action, err == nil); err == nil && w.fails[call.Host] {
			return errors.New("exit status 1")
		}
		return err
	})
	r.boot()
	var ids []string
	for _, spec := range w.drawSpecs(t) {
		status, err := r.Start(ctx, spec)
		require.NoError(t, err)
		ids = append(ids, status.ID)
	}
	// A command may find its rollout ended, or the store down.
	for range rapid.IntRange(0, 12).Draw(t, "events") {
		wait(time.Duration(rapid.IntRange(0, 20_000).Draw(t, "ms")) * time.Millisecond)
		switch id := rapid.SampledFrom(ids).Draw(t, "id"); rapid.IntRange(0, 9).Draw(t, "event") {
		case 0, 1, 2:
			_, _ = r.SetBudget(ctx, id, rapid.IntRange(1, 5).Draw(t, "budget"))
		case 3:
			judge.failCommits(0)
			wait(poll)
			judge.failCommits(1 << 30) // As in a crash, nothing more is written.
			r.stop()
			judge.failCommits(0)
			r.boot()
		case 4, 5:
			judge.failCommits(0)
			r.boot()
		case 6:
			judge.failCommits(rapid.IntRange(1, 3).Draw(t, "commits"))
		case 7:
			_, _ = r.Cancel(ctx, id)
		default:
			_, _ = r.Approve(ctx, id)
		}
	}
	judge.failCommits(0)
	for _, id := range ids {
		_, _ = r.Approve(ctx, id)
	}
	for _, id := range ids {
		for began := time.Now(); !r.status(id).State.Ended(); wait(5 * time.Second) {
			require.Less(t, time.Since(began), 20*time.Minute, "it never ends: %+v", r.status(id))
		}
		checkOutcome(t, r, w, judge, r.status(id))
	}
	require.Empty(t, judge.verdict())
}

func checkOutcome(t *rapid.T, r *rig, w world, judge *referee, status rollout.Status) {
	for _, host := range status.Hosts {
		ran := judge.finishedHooks(host.Name, string(status.Action))
		switch {
		case host.Step == rollout.StepSucceeded:
			require.True(t, ran == 1 && !w.fails[host.Name] && r.enabled(host.Name), "%+v", host)
		case ran == 1:
			require.True(t, host.Step == rollout.StepFailed && w.fails[host.Name] && !r.enabled(host.Name), "%+v", host)
		default:
			require.Equal(t, !w.isNew[host.Name], r.enabled(host.Name), "an untouched host is as it was: %+v", host)
			require.True(t, host.Step == rollout.StepCancelled || strings.HasPrefix(host.Error, "no slot within"), "%+v", host)
		}
		require.True(t, host.Step == rollout.StepSucceeded || status.State != rollout.Succeeded, "%+v", status)
	}
}
