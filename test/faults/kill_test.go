//go:build faults

package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// booker claims and frees until it gets no answer, and keeps what it was told.
type booker struct {
	name string
	sent int
	held map[string]string
	// claiming or freeing is the request that got no answer.
	claiming []string
	freeing  string
}

func (b *booker) run(ctx context.Context, t *testing.T, client berthtest.Client, acknowledged *atomic.Int64) {
	for ctx.Err() == nil {
		if len(b.held) > 40 {
			b.freeing = slices.Min(slices.Collect(maps.Keys(b.held)))
			response, err := client.Do(http.MethodDelete, "/v1/claims/"+b.freeing, nil)
			if err != nil || !assert.Equal(t, http.StatusNoContent, response.Status) {
				return
			}
			delete(b.held, b.freeing)
			b.freeing = ""
		} else {
			b.sent++
			b.claiming = ids(fmt.Sprintf("%s-%06d", b.name, b.sent), 1+b.sent%3)
			status, hosts, err := schedule(client, claim(b.claiming))
			if err != nil || !assert.Equal(t, http.StatusOK, status) {
				return
			}
			maps.Copy(b.held, hosts)
			b.claiming = nil
		}
		acknowledged.Add(1)
	}
}

// settle learns the fate of the unanswered request, and repeats it if it was a claim.
func (b *booker) settle(t *testing.T, client berthtest.Client, stored map[string]string) (tookEffect bool) {
	if b.freeing != "" && stored[b.freeing] == "" {
		delete(b.held, b.freeing)
		tookEffect = true
	}
	if len(b.claiming) > 0 {
		tookEffect = stored[b.claiming[0]] != ""
		status, hosts, err := schedule(client, claim(b.claiming))
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, status)
		for _, id := range b.claiming {
			require.Equal(t, tookEffect, stored[id] != "", "%v must be stored all or none", b.claiming)
			if tookEffect {
				require.Equal(t, stored[id], hosts[id], "a repeat gets the same host")
			}
			stored[id], b.held[id] = hosts[id], hosts[id]
		}
	}
	b.claiming, b.freeing = nil, ""
	return tookEffect
}

func TestKillsLoseAndDoubleNothing(t *testing.T) {
	const hosts, room = 10, 50
	kills, random := size(t, "FAULT_KILLS", 200), rand.New(rand.NewPCG(1, 1))
	server := berthtest.NewServer(t, "--inventory", inventory(t, hosts, room, ""))
	server.Config["log.level"] = "warn"
	client := server.Client()
	var bookers []*booker
	for _, name := range ids("caller", 8) {
		bookers = append(bookers, &booker{name: name, held: map[string]string{}})
	}
	var acknowledged atomic.Int64
	var unanswered int
	server.Start(t)
	for kill := range kills {
		before := acknowledged.Load()
		stop := load(t, len(bookers), func(ctx context.Context, i int) { bookers[i].run(ctx, t, client, &acknowledged) })
		require.Eventually(t, func() bool { return acknowledged.Load() > before }, berthtest.Patience, time.Millisecond)
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		server.Kill(t)
		stop()
		if kill%10 == 0 { // And again, while it starts.
			server.Launch(t)
			time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
			server.Kill(t)
		}
		server.Start(t)

		stored, told := claims(t, client), map[string]string{}
		for _, b := range bookers {
			if b.settle(t, client, stored) {
				unanswered++
			}
			maps.Copy(told, b.held)
		}
		require.Equal(t, told, stored, "after kill %d", kill)
		// Nothing is counted twice or not at all: just the rest of the room is free.
		free := hosts*room - len(told)
		client.Call(t, http.MethodPost, "/v1/schedule", claim(ids("rest", free), "dry_run", true)).Expect(t, http.StatusOK)
		client.Call(t, http.MethodPost, "/v1/schedule", claim(ids("rest", free+1), "dry_run", true)).Expect(t, http.StatusConflict)
	}
	t.Logf("%d kills under load; %d changes acknowledged; %d stored but not answered", kills, acknowledged.Load(), unanswered)
}
