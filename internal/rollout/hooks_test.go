package rollout_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/store"
)

// export is a backup of the rollouts.
func (r *rig) export() map[string][]store.Change {
	tables := map[string][]store.Change{}
	for _, table := range []string{"rollouts", "rollout-attempts"} {
		delta, err := r.journal.Changes(context.Background(), table, 0)
		require.NoError(r.t, err)
		tables[table] = slices.Clone(delta.Changes)
	}
	return tables
}

// restore stops Berth, and imports a backup into a new store, as `berth store import` does. The cloud stays as it is.
func (r *rig) restore(backup map[string][]store.Change) (paused []string) {
	r.stop()
	var file bytes.Buffer
	require.NoError(r.t, store.WriteExport(&file, backup))
	export, err := store.ReadExport(file.Bytes())
	require.NoError(r.t, err)
	paused, err = rollout.PauseImported(export)
	require.NoError(r.t, err)
	into := store.NewMemory()
	require.NoError(r.t, store.Import(context.Background(), into, export))
	r.journal = &flakyStore{Tables: into}
	r.boot()
	return paused
}

type flakyStore struct {
	store.Tables
	down atomic.Bool
}

var errStoreDown = errors.New("the store is down")

func (s *flakyStore) Changes(ctx context.Context, table string, since store.Revision) (store.Delta, error) {
	if s.down.Load() {
		return store.Delta{}, errStoreDown
	}
	return s.Tables.Changes(ctx, table, since)
}

func (s *flakyStore) Commit(ctx context.Context, table string, base store.Revision, changes []store.Change) (store.Revision, error) {
	if s.down.Load() {
		return 0, errStoreDown
	}
	return s.Tables.Commit(ctx, table, base, changes)
}

func (r *rig) setStoreDown(down bool) { r.journal.(*flakyStore).down.Store(down) }

// crash ends Berth with no last write, and starts it again.
func (r *rig) crash() {
	r.setStoreDown(true)
	r.stop()
	r.setStoreDown(false)
	r.boot()
}

// hookLog has "start a" with the servers that are on a, and then "end a" or "killed a".
type hookLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *hookLog) add(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *hookLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.lines, ", ")
}

func (r *rig) logHooks() *hookLog {
	log := &hookLog{}
	r.hook = hookFunc(func(ctx context.Context, call hookCall) error {
		line := "start " + call.Host
		servers, _ := r.plain.Servers(ctx, call.Host)
		for _, server := range servers {
			line += " with " + server.ID
		}
		log.add("%s", line)
		if err := pause(ctx, time.Minute); err != nil {
			log.add("killed %s", call.Host)
			return err
		}
		log.add("end %s", call.Host)
		return nil
	})
	return log
}

type webhook struct{ rollout.Hook }

func (webhook) IsWebhook() bool { return true }

type steering func(ctx context.Context, id string) (rollout.Status, error)

func (r *rig) must(command steering, id string) {
	_, err := command(context.Background(), id)
	require.NoError(r.t, err)
}

func TestAHookRunsOnlyOnADrainedHostAndOnceAtATime(t *testing.T) {
	scenarios(t, map[string]func(*testing.T){
		"an imported rollout is paused, and drains the host again when it is resumed": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a"))
			backup := r.export()
			r.end(id, rollout.Succeeded)
			r.place("new", "a", nil)

			assert.Equal(t, []string{id}, r.restore(backup))
			wait(5 * time.Hour)
			assert.Equal(t, []any{rollout.Paused, "start a, end a", true}, []any{r.status(id).State, log.String(), r.enabled("a")})
			r.must(r.Resume, id)
			r.end(id, rollout.Succeeded)
			assert.Equal(t, []any{"start a, end a, start a, end a", "b"}, []any{log.String(), r.where("new")})
		},
		"cancelling an imported rollout touches nothing": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a", "b"))
			backup := r.export()
			r.end(id, rollout.Succeeded)
			before := log.String()
			r.restore(backup)
			r.must(r.Cancel, id)
			r.end(id, rollout.Cancelled)
			assert.Equal(t, []any{before, true, true}, []any{log.String(), r.enabled("a"), r.enabled("b")})
		},
		"a host that was enabled and used while Berth was away is drained again": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a"))
			r.setHost("a", "")
			r.place("new", "a", nil)
			r.crash()
			r.end(id, rollout.Succeeded)
			assert.Equal(t, "start a, killed a, start a, end a", log.String())
		},
		"a host that has gained servers is not added": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a, enabled: false"))
			log := r.logHooks()
			id := r.boot().begin(rollout.Spec{Action: rollout.Add, Hosts: []string{"a"}})
			r.setHost("a", "")
			r.place("new", "a", nil)
			r.crash()
			assert.Contains(t, r.end(id, rollout.Failed).Hosts[0].Error, "has 1 server(s), such as new")
			assert.Equal(t, []any{"start a, killed a", true}, []any{log.String(), r.enabled("a")})
		},
		"a new leader waits for the hook that the last one began": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a", "b"))
			r.failOver()
			wait(10 * time.Second)
			assert.Contains(t, r.status(id).Hosts[0].Event, "another Berth began the hook for a")
			assert.Equal(t, 1, r.end(id, rollout.Succeeded).Hosts[0].Hooks[0].Attempts)
			assert.Equal(t, "start a, end a, start b, end b", log.String())
		},
		"a hook outlasts the store's outage, and keeps its slot": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a", "b"))
			r.setStoreDown(true)
			r.failOver()
			wait(10 * time.Minute)
			assert.Equal(t, "start a, end a", log.String())
			r.setStoreDown(false)
			wait(poll)
			r.end(id, rollout.Succeeded)
			assert.Equal(t, "start a, end a, start b, end b", log.String())
		},
		"a webhook whose call was cut is not called again until its time is up": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a"))
			log := r.logHooks()
			r.hook = webhook{r.hook}
			id := r.boot().begin(maintain(1, "a"))
			r.boot()
			wait(59 * time.Minute)
			assert.Equal(t, "start a, killed a", log.String())
			assert.Equal(t, 2, r.end(id, rollout.Succeeded).Hosts[0].Hooks[0].Attempts)
		},
		"a pause lets a hook finish, begins nothing, and stops the clocks": func(t *testing.T) {
			r := newRig(t, hosts(8192, "a", "b"))
			log := r.logHooks()
			id := r.boot().begin(maintain(1, "a", "b"))
			r.must(r.Pause, id)
			wait(5 * time.Hour)
			assert.Equal(t, []any{"start a, end a", []string{"a"}}, []any{log.String(), r.boot().slots(id)})
			r.must(r.Resume, id)
			r.end(id, rollout.Succeeded)
		},
	})
}

func TestWhoGaveEachCommandIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, hosts(8192, "a")).boot()
		as := func(who string) context.Context { return rollout.WithActor(t.Context(), who) }
		status, err := r.Start(as("ann"), maintain(1, "a"))
		require.NoError(t, err)
		_, err = r.Pause(as("nobody"), status.ID)
		require.ErrorContains(t, err, "is not approved")
		for i, command := range []steering{r.Approve, r.Pause, r.Resume, r.Cancel} {
			_, err := command(as(fmt.Sprint("user", i)), status.ID)
			require.NoError(t, err)
		}
		assert.Equal(t, rollout.Actors{
			CreatedBy: "ann", ApprovedBy: "user0", PausedBy: "user1", ResumedBy: "user2", CancelledBy: "user3",
		}, r.boot().status(status.ID).Actors)
	})
}
