package rollout_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNoHistoryMakesDataFlapOrPassTheCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, playFollows) })
}

func playFollows(t *rapid.T) {
	const every = 30 * time.Second
	names, servers := []string{"a", "b", "c"}, []string{"s0", "s1", "s2"}
	anyHost := rapid.SampledFrom(names)
	r := newFollowRig(t, hosts(8192, names...), every)
	for _, server := range servers {
		r.place(server, anyHost.Draw(t, "host"), nil)
	}
	var volumes []string
	owner := map[string]string{}
	for i := range rapid.IntRange(2, 5).Draw(t, "volumes") {
		id := fmt.Sprint("v", i)
		volumes, owner[id] = append(volumes, id), rapid.SampledFrom(servers).Draw(t, "server")
		r.attach(owner[id], id, float64(rapid.SampledFrom([]int{1, 8, 13, 20}).Draw(t, "gb")), anyHost.Draw(t, "pool"))
		r.locked(func() { r.failing[id] = rarely(t, "fails", 5) })
	}
	// byHand has the host on which an operator has put a volume, for as long as its server has not moved.
	byHand := map[string]string{}
	for range rapid.IntRange(4, 10).Draw(t, "steps") {
		switch rapid.SampledFrom([]string{"server", "server", "server", "volume", "crash", "fail over", "cancel"}).Draw(t, "step") {
		case "server":
			if server, host := rapid.SampledFrom(servers).Draw(t, "server"), anyHost.Draw(t, "to"); r.where(server) != host {
				r.moveByHand(server, host)
				for id := range byHand {
					if owner[id] == server {
						delete(byHand, id)
					}
				}
			}
		case "volume":
			wait(3 * every) // A migration is told from an attach by a report on each side of it.
			id, host := rapid.SampledFrom(volumes).Draw(t, "volume"), anyHost.Draw(t, "to")
			if r.verdict(id) == "" && r.holder(id) == r.where(owner[id]) && r.migrateByHand(id, host) {
				byHand[id] = host
			}
			wait(3 * every)
		case "crash":
			r.crash()
		case "fail over":
			r.failOver()
		case "cancel":
			if repairs := r.repairs(); len(repairs) > 0 && !repairs[0].State.Ended() {
				_, err := r.Cancel(context.Background(), repairs[0].ID)
				require.NoError(t, err)
			}
		}
		wait(time.Duration(rapid.IntRange(1, 180).Draw(t, "seconds")) * time.Second)
		for id, host := range byHand {
			require.Equal(t, host, r.holder(id), "%s was migrated by hand", id)
		}
	}
	wait(4 * every)
	for _, id := range volumes {
		if r.holder(id) != r.where(owner[id]) {
			require.NotEmpty(t, r.verdict(id), "%s is away, and nothing says why", id)
		}
	}
	r.stop()
	checkMigrations(t, r.migrations, r.policy.Budget, r.policy.MaxMovingGB)
}

func checkMigrations(t *rapid.T, all []migration, budget int, maxGB float64) {
	for i, m := range all {
		count, gb := 1, m.gb
		var own []migration
		for _, earlier := range all[:i] {
			if earlier.ends.After(m.began) {
				count, gb = count+1, gb+earlier.gb
			}
			if earlier.volume == m.volume {
				own = append(own, earlier)
			}
		}
		require.LessOrEqual(t, count, budget)
		require.LessOrEqual(t, gb, maxGB)
		doublings := len(own) - 2
		if slices.ContainsFunc(own, func(m migration) bool { return m.fails }) {
			doublings++
		}
		if doublings >= 0 {
			require.GreaterOrEqual(t, m.began.Sub(own[len(own)-1].ends), 10*time.Minute<<doublings, "%+v after %+v", m, own)
		}
	}
}
