package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// A revision is a count of commits followed by random bits, so that a reader
	// notices when etcd is restored from a snapshot and history takes another course.
	randomBits = 24
	// emptyTable is the revision of a table that has never been written.
	emptyTable Revision = 1
	// window is the span of the log that is read in one call: 128 entries.
	window Revision = 128 << randomBits
)

// errGap means that the log does not lead on from where a reader is. That is
// usual when a checkpoint has overtaken it.
var errGap = errors.New("a table's log has a gap")

type etcdTable struct {
	*etcd
	name, head, dir string
	queue           *queue

	meter         garbageMeter
	checkpointing atomic.Bool
}

func (t *etcdTable) at(dir string, revision Revision) string {
	return fmt.Sprintf("%s%s%016x", t.dir, dir, revision)
}

func formatHead(revision Revision) string { return strconv.FormatInt(int64(revision), 16) }

func parseHead(value string) (Revision, error) {
	if value == "" {
		return emptyTable, nil
	}
	revision, err := strconv.ParseInt(value, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %.40q is not a revision", ErrDamaged, value)
	}
	return Revision(revision), nil
}

func (t *etcdTable) changes(ctx context.Context, since Revision) (Delta, error) {
	if since != 0 {
		var delta Delta
		var err error
		delta.Revision, err = t.follow(ctx, since, 0, func(_ *entry, changes []Change) {
			delta.Changes = append(delta.Changes, changes...)
			t.meter.followed(changes)
		})
		if !errors.Is(err, errGap) {
			return delta, err
		}
	}
	return retryOnGap(func() (Delta, error) {
		whole, err := t.load(ctx, 0)
		if err != nil {
			return Delta{}, err
		}
		changes := whole.rows.changes()
		t.meter.loaded(changes, whole.weight)
		return Delta{Revision: whole.revision, Full: true, Changes: changes}, nil
	})
}

// retryOnGap repeats a read that checkpoints overtake. A gap that stays is damage.
func retryOnGap[T any](read func() (T, error)) (result T, err error) {
	for range 10 {
		if result, err = read(); !errors.Is(err, errGap) {
			return result, err
		}
	}
	return result, fmt.Errorf("%w: %w", ErrDamaged, err)
}

// follow visits the entries from one revision to another, or to the head if that is 0.
func (t *etcdTable) follow(ctx context.Context, at, until Revision, visit func(*entry, []Change)) (Revision, error) {
	for at != until {
		found, err := t.get(ctx, clientv3.OpGet(t.head),
			clientv3.OpGet(t.at("log/", at), clientv3.WithRange(t.at("log/", at+window))))
		if err == nil && until == 0 {
			until, err = parseHead(found[0].value())
		}
		if err != nil {
			return 0, err
		}
		if at != until && len(found[1]) == 0 {
			return 0, errGap
		}
		for _, pair := range found[1] {
			if at == until {
				break
			}
			e, err := decodeEntry(pair.Value)
			if err != nil {
				return 0, err
			}
			if e.From != at || e.To <= at || e.To > until {
				return 0, errGap
			}
			changes, err := t.open(ctx, e)
			if err != nil {
				return 0, err
			}
			visit(e, changes)
			at = e.To
		}
	}
	return at, nil
}

// wholeTable is a table at one revision, and the checkpoint that it was read from.
type wholeTable struct {
	rows     rows
	revision Revision
	// weight is that of all the entries that were read for it.
	weight int
	// checkpointAt is the table's revision there, and checkpointVersion is etcd's of the key.
	checkpointAt      Revision
	checkpointVersion int64
}

// load reads the table at a revision, or at its head if that is 0.
func (t *etcdTable) load(ctx context.Context, until Revision) (*wholeTable, error) {
	found, err := t.get(ctx, clientv3.OpGet(t.dir+"checkpoint"))
	if err != nil {
		return nil, err
	}
	whole := &wholeTable{rows: rows{}, checkpointAt: emptyTable}
	if len(found[0]) > 0 {
		e, err := decodeEntry(found[0][0].Value)
		if err != nil {
			return nil, err
		}
		changes, err := t.open(ctx, e)
		if err != nil {
			return nil, err
		}
		whole.rows.apply(changes)
		whole.checkpointAt, whole.checkpointVersion = e.To, found[0][0].ModRevision
		whole.weight = e.weight()
	}
	whole.revision, err = t.follow(ctx, whole.checkpointAt, until, func(e *entry, changes []Change) {
		whole.rows.apply(changes)
		whole.weight += e.weight()
	})
	return whole, err
}
