package decisions

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/store"
)

// fill gives every field that the API shows a value of its own.
func fill(v reflect.Value, n *int) {
	switch *n++; v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint("text", *n))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*n * *n))
	case reflect.Uint64:
		v.SetUint(1)
	case reflect.Float64:
		v.SetFloat(-float64(*n) / 7)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), n) // The second stays empty.
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, n)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1_800_000_000, 123_456_789)))
			return
		}
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value, n)
			}
		}
	default:
		panic(v.Kind())
	}
}

func everyField() *Record {
	r := &Record{batch: true, public: "public", told: true}
	fill(reflect.ValueOf(r).Elem(), new(0))
	r.Unsaved, r.Matched, r.Cause = false, "", r.cause() // A reader works these out.
	r.Placements[1].Local = new(false)
	return r
}

func TestEveryFieldIsStored(t *testing.T) {
	assert.Equal(t, []*Record{everyField()}, segments([]*Record{everyField()})[0].records(),
		"a new field needs its place in format.go, under a new version")
}

func format1(t testing.TB) store.Store {
	file, err := os.ReadFile("testdata/format1/export.jsonl")
	require.NoError(t, err)
	export, err := store.ReadExport(file)
	require.NoError(t, err)
	shared := store.NewMemory()
	require.NoError(t, store.Import(t.Context(), shared, export))
	return shared
}

func TestFormat1IsRead(t *testing.T) {
	log := on(format1(t))
	found := find(log, Query{})
	for _, r := range found {
		r.At = r.At.UTC()
	}
	got, err := json.Marshal(found)
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/format1/decisions.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
	assert.Equal(t, "the nearest host is full", found[0].ForTenant().Reason)

	log.Add(placed(9))
	assert.Equal(t, uint64(len(found)+1), find(log, Query{ID: "vm9"})[0].Sequence)
}

// testdata/format2 is the row of a segment that has placed(0) to placed(199).
func TestFormat2IsRead(t *testing.T) {
	row, err := os.ReadFile("testdata/format2/segment")
	require.NoError(t, err)
	require.EqualValues(t, deflatedFormat, row[0])
	var s segment
	require.NoError(t, decodeRow(row, s.layout))
	records := s.records()
	require.Len(t, records, 200)
	assert.Equal(t, "vm199", records[199].Placements[0].InstanceID)

	again := deflateRow(encodeRow(s.layout))
	assert.Less(t, len(again), len(s.encoded)/2, "a large row is compressed")
	var read segment
	require.NoError(t, decodeRow(again, read.layout))
	assert.Equal(t, s, read)

	cut := row[: len(row)/2 : len(row)/2]
	assert.ErrorIs(t, decodeRow(withChecksum(cut), read.layout), errDamaged)
}

func TestOnlyAStoreWithABudgetGetsCompressedRows(t *testing.T) {
	stored := func(bytesPerHour int) int {
		shared := store.NewMemory()
		log := on(shared, func(o *Options) { o.BytesPerHour = bytesPerHour })
		for n := range 200 {
			log.Add(placed(n))
		}
		require.NoError(t, log.Save(t.Context()))
		require.Len(t, find(on(shared), Query{}), 200)
		return storedBytes(t, shared)
	}
	assert.Less(t, stored(1<<20), stored(0)/2)
}

// rewrite changes the value of the fixture's oldest segment.
func rewrite(t *testing.T, shared store.Store, change func(value []byte) []byte) {
	delta, err := shared.Changes(t.Context(), table, 0)
	require.NoError(t, err)
	oldest := delta.Changes[0]
	for _, row := range delta.Changes {
		if row.Key < oldest.Key {
			oldest = row
		}
	}
	_, err = shared.Commit(t.Context(), table, delta.Revision, []store.Change{{Key: oldest.Key, Value: change(oldest.Value)}})
	require.NoError(t, err)
}

func TestADamagedSegmentCostsOnlyItsOwnDecisions(t *testing.T) {
	shared := format1(t)
	all, before := len(find(on(shared), Query{})), storedBytes(t, shared)
	rewrite(t, shared, func(value []byte) []byte { value[20]++; return value })
	assert.Len(t, find(on(shared), Query{}), all-1)
	assert.Less(t, storedBytes(t, shared), before)
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	shared := format1(t)
	rewrite(t, shared, func([]byte) []byte {
		later := []byte{formatVersion + 1}
		return binary.BigEndian.AppendUint32(later, crc32.ChecksumIEEE(later))
	})
	log, before := on(shared), storedBytes(t, shared)
	log.Add(placed(0))
	assert.ErrorIs(t, log.Save(t.Context()), store.ErrNewerFormat)
	assert.Equal(t, before, storedBytes(t, shared))
	assert.Len(t, find(log, Query{}), 1)
}

// FuzzRecords holds that no bytes make decoding panic, and that what it returns can be stored again.
func FuzzRecords(f *testing.F) {
	whole := segments([]*Record{everyField()})[0].encoded
	for _, end := range []int{0, 1, len(whole) / 2, len(whole)} {
		f.Add(whole[:end])
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		if records := (&segment{count: 1, encoded: encoded}).records(); records != nil {
			require.Len(t, segments(records)[0].records(), 1)
		}
	})
}
