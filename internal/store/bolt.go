package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file holds the bucket "meta" with the format version, and a bucket
// "table/NAME" for each table, whose sequence number counts its commits.
const (
	boltFile    = "berth.db"
	metaBucket  = "meta"
	formatKey   = "format"
	tablePrefix = "table/"
)

type bolt struct {
	unshared
	db *bbolt.DB
}

// OpenBolt opens the store in a data directory, creating both if need be.
func OpenBolt(dir string) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	path := filepath.Join(dir, boltFile)
	found, err := os.Stat(path)
	if err == nil && found.Size() == 0 { // bbolt would take it for a new store.
		return nil, openError(path, fmt.Errorf("%w: the file is empty", ErrDamaged))
	}
	b := &bolt{}
	b.unshared = unshared{b}
	err = guard(func() (err error) {
		b.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("data directory %s is %w", dir, ErrInUse)
	}
	if err != nil {
		// What the operating system did not refuse, bbolt found wrong with the contents.
		if _, system := errors.AsType[syscall.Errno](err); !system && !errors.Is(err, ErrDamaged) {
			err = fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return nil, openError(path, err)
	}
	if err := errors.Join(b.checkFormat(), SyncDir(dir)); err != nil {
		return nil, errors.Join(openError(path, err), b.Close())
	}
	return b, nil
}

func openError(path string, err error) error {
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s: %w; move the file away, and then restore a backup with `berth store import`, "+
			"or start without the claims that it held", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// HasBolt reports whether a data directory holds a store.
func HasBolt(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, boltFile))
	return !errors.Is(err, os.ErrNotExist)
}

// guard makes an error of what bbolt does with a damaged file: it panics, or
// follows a pointer out of its memory map.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

func (b *bolt) view(read func(*bbolt.Tx) error) error {
	return guard(func() error { return b.db.View(read) })
}

func (b *bolt) update(write func(*bbolt.Tx) error) error {
	return guard(func() error { return b.db.Update(write) })
}

// SyncDir makes a new file's name as durable as its contents.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// checkFormat stamps a new store, and writes nothing to any other.
func (b *bolt) checkFormat() error {
	file, err := os.Stat(b.db.Path())
	if err != nil {
		return err
	}
	var blank bool
	err = b.view(func(tx *bbolt.Tx) error {
		if file.Size() < tx.Size() {
			return fmt.Errorf("%w: the file is cut short, at %d of %d bytes", ErrDamaged, file.Size(), tx.Size())
		}
		first, _ := tx.Cursor().First()
		if blank = first == nil; blank {
			return nil
		}
		meta := tx.Bucket([]byte(metaBucket))
		if meta == nil {
			return fmt.Errorf("%w, or is not berth's: it has no format version", ErrDamaged)
		}
		return acceptFormat(string(meta.Get([]byte(formatKey))))
	})
	if err != nil || !blank {
		return err
	}
	return b.update(func(tx *bbolt.Tx) error {
		meta, err := tx.CreateBucket([]byte(metaBucket))
		if err != nil {
			return err
		}
		return meta.Put([]byte(formatKey), []byte(strconv.Itoa(FormatVersion)))
	})
}

func revisionOf(bucket *bbolt.Bucket) Revision {
	if bucket == nil {
		return 1
	}
	return Revision(bucket.Sequence()) + 1
}

func rowsOf(bucket *bbolt.Bucket) (changes []Change) {
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		changes = append(changes, Change{Key: string(key), Value: bytes.Clone(value)})
	}
	return changes
}

func (b *bolt) Changes(_ context.Context, table string, since Revision) (Delta, error) {
	var delta Delta
	err := b.view(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(tablePrefix + table))
		delta.Revision = revisionOf(bucket)
		if delta.Full = since != delta.Revision; delta.Full {
			delta.Changes = rowsOf(bucket)
		}
		return nil
	})
	return delta, err
}

func (b *bolt) Commit(_ context.Context, table string, base Revision, changes []Change) (Revision, error) {
	if err := checkKeys(changes); err != nil {
		return 0, err
	}
	name := []byte(tablePrefix + table)
	current := func(tx *bbolt.Tx) error {
		if revisionOf(tx.Bucket(name)) != base {
			return ErrConflict
		}
		return nil
	}
	if len(changes) == 0 {
		return base, b.view(current)
	}
	return base + 1, b.update(func(tx *bbolt.Tx) error {
		if err := current(tx); err != nil {
			return err
		}
		bucket, err := tx.CreateBucketIfNotExists(name)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if change.Value == nil {
				err = bucket.Delete([]byte(change.Key))
			} else {
				err = bucket.Put([]byte(change.Key), change.Value)
			}
			if err != nil {
				return err
			}
		}
		return bucket.SetSequence(uint64(base))
	})
}

func (b *bolt) Dump(context.Context) (map[string][]Change, error) {
	tables := map[string][]Change{}
	return tables, b.view(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			if table, ok := strings.CutPrefix(string(name), tablePrefix); ok {
				if changes := rowsOf(bucket); len(changes) > 0 {
					tables[table] = changes
				}
			}
			return nil
		})
	})
}

func (b *bolt) Close() error { return b.db.Close() }
