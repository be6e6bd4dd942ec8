package store_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/berth/berth/internal/store"
)

func TestADataDirectoryIsOpenedOnce(t *testing.T) {
	dir := t.TempDir()
	openBolt(t, dir)
	_, err := store.OpenBolt(dir)
	require.EqualError(t, err, "data directory "+dir+" is in use by another berth process")
}

func TestANewerOrForeignFileIsRefusedUntouched(t *testing.T) {
	for bucket, want := range map[string]error{"meta": store.ErrNewerFormat, "another program's": store.ErrDamaged} {
		path := filepath.Join(t.TempDir(), "berth.db")
		db, err := bbolt.Open(path, 0o600, nil)
		require.NoError(t, err)
		require.NoError(t, db.Update(func(tx *bbolt.Tx) error {
			meta, err := tx.CreateBucket([]byte(bucket))
			require.NoError(t, err)
			return meta.Put([]byte("format"), []byte("2"))
		}))
		require.NoError(t, db.Close())
		before := contentsOf(t, path)
		_, err = store.OpenBolt(filepath.Dir(path))
		require.ErrorIs(t, err, want)
		assert.True(t, bytes.Equal(before, contentsOf(t, path)))
	}
}

func contentsOf(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// use opens a file with these contents, reads it and writes to it.
func use(t *testing.T, file []byte) (rows int, _ error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "berth.db"), file, 0o600))
	s, err := store.OpenBolt(dir)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	delta, err := s.Changes(t.Context(), "t", 0)
	if err == nil {
		_, err = s.Commit(t.Context(), "t", delta.Revision, []store.Change{put("k", "v")})
	}
	return len(delta.Changes), err
}

func TestADamagedFileGivesAnErrorAndNeverFewerRows(t *testing.T) {
	dir, page := t.TempDir(), os.Getpagesize()
	const rows = 40
	follow(t, openBolt(t, dir), "t").commit(t, manyRows()[:rows]...)
	good := contentsOf(t, filepath.Join(dir, "berth.db"))
	good = good[:(len(bytes.TrimRight(good, "\x00"))/page+1)*page]
	noise := rand.NewChaCha8([32]byte{})
	for name, damage := range map[string]func(file []byte, at int) []byte{
		"cut":    func(file []byte, at int) []byte { return file[:at] },
		"zeroed": func(file []byte, at int) []byte { clear(file[at : at+page]); return file },
		"noise":  func(file []byte, at int) []byte { _, _ = noise.Read(file[at : at+page]); return file },
		// The page's header stays, so that bbolt trusts the offsets after it.
		"bad offsets": func(file []byte, at int) []byte { _, _ = noise.Read(file[at+16 : at+64]); return file },
		"no offsets":  func(file []byte, at int) []byte { clear(file[at+16 : at+64]); return file },
	} {
		refused := 0
		// A torn meta page is what a crash leaves, and bbolt rightly uses the other.
		for at := 2 * page; at < len(good); at += page {
			found, err := use(t, damage(bytes.Clone(good), at))
			if err != nil {
				refused++
			} else {
				assert.Equal(t, rows, found, "%s at %d", name, at)
			}
		}
		assert.Positive(t, refused, name)
	}
	_, err := use(t, bytes.Repeat([]byte("not a database "), 2000))
	assert.ErrorContains(t, err, "berth.db")
}

func TestAFileThatIsCutShortAnywhereIsRefusedUntouched(t *testing.T) {
	dir, page := t.TempDir(), os.Getpagesize()
	table := follow(t, openBolt(t, dir), "t")
	table.commit(t, manyRows()[:40]...)
	table.commit(t, put("later", "v")) // The last pages are then not the newest.
	good := bytes.TrimRight(contentsOf(t, filepath.Join(dir, "berth.db")), "\x00")
	cuts := []int{1, len(good) - 1}
	for at := 0; at < len(good); at += page / 2 {
		cuts = append(cuts, at)
	}
	for _, at := range cuts {
		path := filepath.Join(t.TempDir(), "berth.db")
		require.NoError(t, os.WriteFile(path, good[:at], 0o600))
		_, err := store.OpenBolt(filepath.Dir(path))
		require.ErrorIs(t, err, store.ErrDamaged, "cut at %d", at)
		require.ErrorContains(t, err, "berth store import")
		require.True(t, bytes.Equal(good[:at], contentsOf(t, path)), "cut at %d", at)
	}
}
