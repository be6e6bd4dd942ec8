package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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
	alone
	db *bbolt.DB
}

// OpenBolt opens the store in a data directory, creating both if need be.
func OpenBolt(dir string) (Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	path := filepath.Join(dir, boltFile)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("data directory %s is in use by another berth process", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if err := errors.Join(checkFormat(db), syncDir(dir)); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	b := &bolt{db: db}
	b.alone = alone{b}
	return b, nil
}

// syncDir makes a new file's name as durable as its contents.
func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// checkFormat stamps a new store, and writes nothing to any other.
func checkFormat(db *bbolt.DB) error {
	var stamp string
	err := db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
			stamp = string(meta.Get([]byte(formatKey)))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if stamp != "" {
		return acceptFormat(stamp)
	}
	return db.Update(func(tx *bbolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists([]byte(metaBucket))
		if err != nil {
			return err
		}
		return meta.Put([]byte(formatKey), []byte(strconv.Itoa(FormatVersion)))
	})
}

func acceptFormat(stamp string) error {
	version, err := strconv.Atoi(stamp)
	if err != nil || version < 1 {
		return fmt.Errorf("%q is not a format version", stamp)
	}
	if version > FormatVersion {
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrNewerFormat, version, FormatVersion)
	}
	return nil
}

func revisionOf(bucket *bbolt.Bucket) Revision {
	if bucket == nil {
		return 1
	}
	return Revision(bucket.Sequence()) + 1
}

func (b *bolt) Changes(_ context.Context, table string, since Revision) (Delta, error) {
	var delta Delta
	err := b.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(tablePrefix + table))
		delta.Revision = revisionOf(bucket)
		if delta.Full = since != delta.Revision; !delta.Full || bucket == nil {
			return nil
		}
		return bucket.ForEach(func(key, value []byte) error {
			delta.Changes = append(delta.Changes, Change{Key: string(key), Value: bytes.Clone(value)})
			return nil
		})
	})
	return delta, err
}

func (b *bolt) Commit(_ context.Context, table string, base Revision, changes []Change) (Revision, error) {
	name := []byte(tablePrefix + table)
	current := func(tx *bbolt.Tx) error {
		if revisionOf(tx.Bucket(name)) != base {
			return ErrConflict
		}
		return nil
	}
	if len(changes) == 0 {
		return base, b.db.View(current)
	}
	return base + 1, b.db.Update(func(tx *bbolt.Tx) error {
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

func (b *bolt) Close() error { return b.db.Close() }
