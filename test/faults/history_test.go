//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/etcdtest"
)

// Each host has room for two of the four instances that compete for it.
const (
	historyHosts, historyRoom, rivals = 16, 2, 4
	// unknown stands for 503 and for no answer: the request may take effect at any later time, or never.
	unknown = 0
)

type step struct {
	method         string
	host, instance int
}

// oneServer is what a single Berth that never fails would answer. Its state is
// the instances that hold a claim on one host, as bits.
var oneServer = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byHost := make([][]porcupine.Operation, historyHosts)
		for _, op := range history {
			host := op.Input.(step).host
			byHost[host] = append(byHost[host], op)
		}
		return byHost
	},
	Init: func() any { return uint(0) },
	Step: func(state, input, output any) (bool, any) {
		held, s, want := state.(uint), input.(step), http.StatusOK
		switch bit := uint(1) << s.instance; {
		case s.method == http.MethodPost && held&bit == 0 && bits.OnesCount(held) == historyRoom:
			want = http.StatusConflict
		case s.method == http.MethodPost:
			held |= bit
		case held&bit == 0:
			want = http.StatusNotFound
		case s.method == http.MethodDelete:
			held, want = held&^bit, http.StatusNoContent
		}
		return output == want || output == unknown, held
	},
}

type history struct {
	began time.Time
	mu    sync.Mutex
	ops   []porcupine.Operation
	// answers counts the definite answers of each replica.
	answers map[string]int
}

// record makes a request, and reports whether it got a definite answer.
func (h *history) record(client berthtest.Client, s step) bool {
	id := fmt.Sprint("vm-", s.host, "-", s.instance)
	path, body := "/v1/claims/"+id, any(nil)
	if s.method == http.MethodPost {
		path, body = "/v1/schedule", claim([]string{id}, "hosts", []string{fmt.Sprint("h", s.host)})
	}
	op := porcupine.Operation{Input: s, Call: int64(time.Since(h.began))}
	response, err := client.Do(s.method, path, body)
	op.Output, op.Return = response.Status, int64(time.Since(h.began))
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && response.Status != http.StatusServiceUnavailable {
		h.answers[client.Base]++
		h.ops = append(h.ops, op)
		return true
	}
	if s.method != http.MethodGet && !errors.Is(err, syscall.ECONNREFUSED) {
		op.Output, op.Return = unknown, math.MaxInt64
		h.ops = append(h.ops, op)
	}
	return false
}

func (h *history) call(ctx context.Context, client berthtest.Client, random *rand.Rand) {
	methods := []string{http.MethodPost, http.MethodPost, http.MethodDelete, http.MethodGet}
	for healthy := true; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		s := step{methods[random.IntN(len(methods))], random.IntN(historyHosts), random.IntN(rivals)}
		if !healthy {
			s.method = http.MethodGet // Each unknown outcome doubles the search.
		}
		healthy = h.record(client, s)
	}
}

// awaitProgress returns once each of the replicas has given more answers.
func (h *history) awaitProgress(t *testing.T, replicas []*berthtest.Server) {
	count := func(replica *berthtest.Server) int {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.answers[replica.URL()]
	}
	var goals []int
	for _, replica := range replicas {
		goals = append(goals, count(replica)+30)
	}
	for i, replica := range replicas {
		require.Eventually(t, func() bool { return count(replica) >= goals[i] },
			berthtest.Patience, 10*time.Millisecond, "replica %d is stuck", i)
	}
}

// victim is a replica or a member.
type victim interface {
	Start(testing.TB)
	Kill(testing.TB)
	Signal(testing.TB, os.Signal)
}

func kill(t *testing.T, v victim) (heal func()) {
	v.Kill(t)
	return func() { v.Start(t) }
}

func pause(t *testing.T, v victim) (heal func()) {
	v.Signal(t, syscall.SIGSTOP)
	heal = func() { v.Signal(t, syscall.SIGCONT) }
	t.Cleanup(heal)
	return heal
}

func TestThreeReplicasActAsOneThroughKillsAndPauses(t *testing.T) {
	cluster := etcdtest.Start(t, 3)
	replicas := startReplicas(t, cluster, 3, inventory(t, historyHosts, historyRoom, ""))
	h := &history{began: time.Now(), answers: map[string]int{}}
	stop := load(t, 9, func(ctx context.Context, i int) {
		// With a new connection each time, a refused one means that nothing was sent.
		client := berthtest.Client{Base: replicas[i%3].URL(), Transport: &http.Transport{DisableKeepAlives: true}}
		h.call(ctx, client, rand.New(rand.NewPCG(1, uint64(i))))
	})
	for round := range size(t, "FAULT_ROUNDS", 1) {
		for _, harm := range []func(*testing.T, victim) func(){kill, pause} {
			for i := range 3 { // Each member in turn, and so the leader too.
				h.awaitProgress(t, replicas)
				r := (i + round) % 3
				healMember, healReplica := harm(t, cluster.Members[i]), harm(t, replicas[r])
				h.awaitProgress(t, slices.Delete(slices.Clone(replicas), r, r+1))
				healMember()
				healReplica()
			}
		}
		healFirst, healSecond := pause(t, cluster.Members[round%3]), pause(t, cluster.Members[(round+1)%3])
		awaitStatus(t, replicas[0].Client(), http.MethodGet, "/v1/claims", nil, http.StatusServiceUnavailable)
		healFirst()
		healSecond()
	}
	h.awaitProgress(t, replicas)
	stop()
	for i := range historyHosts * rivals {
		h.record(replicas[i%3].Client(), step{http.MethodGet, i / rivals, i % rivals})
	}

	outcomes := map[any]int{}
	for _, op := range h.ops {
		outcomes[op.Output]++
	}
	t.Logf("%d requests; by status, with 0 for unknown: %v", len(h.ops), outcomes)
	assert.Positive(t, outcomes[http.StatusConflict], "the hosts must fill up for this to show anything")
	assert.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(oneServer, h.ops, berthtest.Patience))
}

func TestTheModelRejectsOverbookingAndLoss(t *testing.T) {
	post := func(instance int, at int64) porcupine.Operation {
		return porcupine.Operation{Input: step{http.MethodPost, 0, instance}, Output: http.StatusOK, Call: at, Return: at + 1}
	}
	lost := porcupine.Operation{Input: step{http.MethodGet, 0, 0}, Output: http.StatusNotFound, Call: 5, Return: 6}
	assert.True(t, porcupine.CheckOperations(oneServer, []porcupine.Operation{post(0, 0), post(1, 0), post(1, 2)}))
	assert.False(t, porcupine.CheckOperations(oneServer, []porcupine.Operation{post(0, 0), post(1, 0), post(2, 0)}))
	assert.False(t, porcupine.CheckOperations(oneServer, []porcupine.Operation{post(0, 0), lost}))
}
