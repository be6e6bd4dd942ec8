package attach

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

// rig runs queues on a world. It needs a synctest bubble.
type rig struct {
	*world
	*Queues
	t       require.TestingT
	tables  store.Tables
	options Options
	nodes   *Nodes
	// crash stops the queues at once, and stopped is closed when Run has returned.
	crash   context.CancelFunc
	stopped chan struct{}
}

func newRig(t require.TestingT, adjust ...func(*rig)) *rig {
	r := &rig{
		t: t, tables: store.NewMemory(),
		world: &world{attachments: map[string]*fakeAttachment{}, connected: map[string]string{}, fault: noFault},
		options: Options{Merge: true, Depth: 128, Retention: time.Hour, MaxRecords: 1000,
			Log: slog.New(slog.DiscardHandler)},
	}
	r.nodes = &Nodes{Cinder: r.world, Hook: r.world, Concurrency: 4, Log: r.options.Log}
	r.options.Executors = map[Kind]Executor{Node: r.nodes}
	for _, change := range adjust {
		change(r)
	}
	r.Queues = New(r.options)
	r.start()
	return r
}

func (r *rig) start() {
	ctx, crash := context.WithCancel(context.Background())
	r.crash, r.stopped = crash, make(chan struct{})
	go func() {
		defer close(r.stopped)
		_ = r.Queues.Run(ctx, r.tables) // It ends only by a crash.
	}()
	synctest.Wait()
}

func (r *rig) stop() {
	r.crash()
	<-r.stopped
}

// parse reads "+volume" or "-volume", which " ro" or the name of a token may follow.
func parse(text string) *Request {
	words := strings.Fields(text)
	request := &Request{Target: Target{Node, "n1"}, Action: Detach, VolumeID: words[0][1:],
		Caller: Caller{Token: "token-" + secret}}
	if text[0] == '+' {
		request.Action, request.Options.Mode = Attach, "rw"
	}
	for _, word := range words[1:] {
		if word != "ro" {
			request.Caller.Token = word
		} else if request.Action == Attach {
			request.Options.Mode = word
		}
	}
	return request
}

// send lets each request get as far as it can before the next one arrives.
func (r *rig) send(requests ...string) (ids []string) {
	for _, text := range requests {
		ticket, err := r.Submit(context.Background(), parse(text), nil)
		require.NoError(r.t, err)
		ids = append(ids, ticket.ID)
		synctest.Wait()
	}
	return ids
}

func (r *rig) await(ids ...string) (operations []Operation) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	for _, id := range ids {
		ticket, err := r.Queues.Find(id)
		require.NoError(r.t, err)
		operation := ticket.Wait(ctx)
		require.True(r.t, operation.Finished(), "%+v hangs", operation)
		operations = append(operations, operation)
	}
	synctest.Wait()
	return operations
}

// results words each operation as its saving, "ok", or its failure's code and status.
func (r *rig) results(ids ...string) (words []string) {
	for _, o := range r.await(ids...) {
		switch {
		case o.Error != nil:
			words = append(words, fmt.Sprint(o.Error.Code, " ", o.Error.Status))
		case o.Saved != "":
			words = append(words, string(o.Saved))
		default:
			words = append(words, "ok")
		}
	}
	return words
}

// settled returns the modes by volume, on which Cinder, the node and Berth must agree.
func (r *rig) settled() map[string]string {
	time.Sleep(2 * createWindow)
	synctest.Wait()
	inCinder, inBerth := map[string]string{}, map[string]string{}
	for _, a := range r.attachments {
		require.Equal(r.t, "attached", a.status, "an orphan on %s", a.volume)
		inCinder[a.volume] = a.mode
	}
	for _, c := range r.nodes.Connections("n1") {
		require.Equal(r.t, attached, c.Phase)
		inBerth[c.VolumeID] = c.Mode
	}
	require.Equal(r.t, inCinder, inBerth)
	require.Equal(r.t, inCinder, r.connected)
	return maps.Clone(inCinder)
}

func withRig(t *testing.T, test func(*testing.T, *rig), adjust ...func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, adjust...)
		defer func() { r.stop() }()
		test(t, r)
	})
}
