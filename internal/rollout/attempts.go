package rollout

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/hook"
	"github.com/berth/berth/internal/support/wait"
)

const (
	attemptsTable = "rollout-attempts"
	// deadlineGrace covers the killing of a hook at its deadline, and clocks that differ.
	deadlineGrace = 15 * time.Second
	retryPause    = time.Second
)

// Attempts runs hooks, and tells any replica whether one may still be running. A hook outlasts
// the leadership that began it, so its table is one that a replica may write without the role.
//
//	reserved ──► running ──► finished ──► stored with its item, and forgotten
//	   └───────────┴───────► interrupted: never begun, killed, or past its deadline
type Attempts struct {
	records *store.Records[attempt]
	process string
	ended   func(process string) bool

	// stopping is held to end life and to add to running, so that no attempt begins unawaited.
	stopping sync.Mutex
	life     context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	// own has a channel, closed at the end, for each attempt that this process is yet to report.
	own sync.Map
}

// attempt is a row of the table, under store.FormatVersion.
type attempt struct {
	Key      string    `json:"key"`
	ID       string    `json:"id"`
	Process  string    `json:"process"`
	Deadline time.Time `json:"deadline"`
	Webhook  bool      `json:"webhook,omitempty"`

	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     string    `json:"output,omitempty"`
	Error      string    `json:"error,omitempty"`
}

func (a *attempt) finished() bool { return !a.FinishedAt.IsZero() }

// NewAttempts takes a name for this process, and a function that is true only
// for a process that has surely ended. Its programs have then been killed.
func NewAttempts(tables store.Tables, process string, ended func(process string) bool) *Attempts {
	a := &Attempts{records: store.NewRecords[attempt](tables, attemptsTable), process: process, ended: ended}
	a.life, a.stop = context.WithCancel(context.Background())
	return a
}

// Run first clears the attempts that an earlier process left, since the leader may be on a machine
// that cannot tell. When ctx ends it kills the hooks that are running.
func (a *Attempts) Run(ctx context.Context) error {
	a.retry(ctx, func(tx *store.Tx[attempt]) {
		for _, row := range tx.List("") {
			if a.interrupted(&row) {
				tx.Delete(row.Key)
			}
		}
	})
	<-ctx.Done()
	a.stopping.Lock()
	a.stop()
	a.stopping.Unlock()
	a.running.Wait()
	return nil
}

// admit counts an attempt as running, unless Berth is stopping.
func (a *Attempts) admit() bool {
	a.stopping.Lock()
	defer a.stopping.Unlock()
	if a.life.Err() != nil {
		return false
	}
	a.running.Add(1)
	return true
}

func (a *Attempts) retry(ctx context.Context, change func(*store.Tx[attempt])) {
	for a.records.Update(ctx, func(tx *store.Tx[attempt]) error { change(tx); return nil }) != nil {
		if !wait.Sleep(ctx, retryPause) {
			return
		}
	}
}

func (a *Attempts) interrupted(row *attempt) bool {
	if _, own := a.own.Load(row.ID); own || row.finished() {
		return false
	}
	return time.Since(row.Deadline) > deadlineGrace || !row.Webhook && row.Process != a.process && a.ended(row.Process)
}

func (a *Attempts) find(tx *store.Tx[attempt], key string) *attempt {
	if row, found := tx.Get(key); found && !a.interrupted(&row) {
		return &row
	}
	return nil
}

// latest returns the attempt that has finished or may be running, or nil.
func (a *Attempts) latest(ctx context.Context, key string) (row *attempt, _ error) {
	err := a.records.Update(ctx, func(tx *store.Tx[attempt]) error { row = a.find(tx, key); return nil })
	return row, err
}

func (a *Attempts) forget(ctx context.Context, key string) {
	a.retry(ctx, func(tx *store.Tx[attempt]) {
		if _, found := tx.Get(key); found {
			tx.Delete(key)
		}
	})
}

// await returns when an attempt may have ended: at its end if it is this process's, and otherwise after a pause.
func (a *Attempts) await(ctx context.Context, row *attempt, pause time.Duration) {
	stored, _ := a.own.Load(row.ID)
	reported, own := stored.(chan struct{})
	if !own {
		wait.Sleep(ctx, pause)
		return
	}
	select {
	case <-ctx.Done():
	case <-reported:
	}
}

var errReserved = errors.New("another attempt has begun")

// begin reserves a key, and then runs the hook in the background if confirm agrees. confirm
// must prove that this replica still leads: from then on no other can begin until the end is reported.
func (a *Attempts) begin(ctx context.Context, key string, h Hook, confirm func() (hook.Call, bool)) {
	if !a.admit() {
		wait.Sleep(ctx, retryPause)
		return
	}
	row := attempt{
		Key: key, ID: uuid.NewString(), Process: a.process, Deadline: time.Now().Add(h.Timeout()), Webhook: h.IsWebhook(),
	}
	reported := make(chan struct{})
	a.own.Store(row.ID, reported)
	err := a.records.Update(ctx, func(tx *store.Tx[attempt]) error {
		if a.find(tx, key) != nil {
			return errReserved
		}
		tx.Put(key, row)
		return nil
	})
	call, confirmed := hook.Call{}, false
	if err == nil {
		call, confirmed = confirm()
	}
	go func() {
		defer a.running.Done()
		defer close(reported)
		defer a.own.Delete(row.ID)
		if !confirmed || a.call(h, call, &row) {
			a.report(&row)
		}
	}()
	if err != nil {
		wait.Sleep(ctx, retryPause)
	}
}

// call reports whether the hook's work is known to have ended.
func (a *Attempts) call(h Hook, call hook.Call, row *attempt) (ended bool) {
	ctx, cancel := context.WithDeadlineCause(a.life, row.Deadline, hook.TimeoutError(h.Timeout()))
	defer cancel()
	if ctx.Err() != nil {
		return true
	}
	result, err := h.Run(ctx, call)
	if err != nil && a.life.Err() != nil {
		return !row.Webhook
	}
	if row.FinishedAt, row.Output = time.Now().UTC(), result.Output; err != nil {
		row.Error = err.Error()
	}
	return true
}

// report stores an attempt's end, however long the store is away, and for a while even as Berth stops.
func (a *Attempts) report(row *attempt) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(a.life, func() { wait.Sleep(ctx, saveTimeout); cancel() })()
	a.retry(ctx, func(tx *store.Tx[attempt]) {
		switch stored, _ := tx.Get(row.Key); {
		case stored.ID != row.ID:
		case row.finished():
			tx.Put(row.Key, *row)
		default:
			tx.Delete(row.Key)
		}
	})
}
