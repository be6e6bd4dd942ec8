package store_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/internal/store"
)

var sample = map[string][]store.Change{
	"claims": {put("a", `{"host": "<é>"}`), put("b", "")},
	"other":  {put("line\nbreak", "\x00"), put("\xff", "\xfe")},
}

func exported(t require.TestingT, tables map[string][]store.Change) []byte {
	var data bytes.Buffer
	require.NoError(t, store.WriteExport(&data, tables))
	return data.Bytes()
}

func readExport(t *testing.T, tables map[string][]store.Change) *store.Export {
	export, err := store.ReadExport(exported(t, tables))
	require.NoError(t, err)
	return export
}

func requireHolds(t *testing.T, s store.Store, want map[string][]store.Change) {
	t.Helper()
	dump, err := s.Dump(t.Context())
	require.NoError(t, err)
	require.Equal(t, string(exported(t, want)), string(exported(t, dump)))
}

func importOverwritesNothing(t *testing.T, a, b store.Store) {
	export := readExport(t, sample)
	require.Equal(t, sample, export.Tables)
	require.NoError(t, store.Import(t.Context(), a, export))
	require.NoError(t, store.CheckFinished(t.Context(), b))
	require.ErrorIs(t, store.Import(t.Context(), b, readExport(t, map[string][]store.Change{"new": {put("k", "v")}})),
		store.ErrNotEmpty)
	requireHolds(t, b, sample)
}

func TestEveryTruncatedOrChangedExportIsRefused(t *testing.T) {
	data := exported(t, sample)
	for at := range len(data) - 1 { // The last line break carries nothing.
		_, err := store.ReadExport(data[:at])
		require.Regexp(t, "is not an export|cut short|does not match|format", err, "cut at %d", at)
		changed := bytes.Clone(data)
		changed[at] ^= 1
		_, err = store.ReadExport(changed)
		require.Regexp(t, "is not an export|cut short|does not match|format", err, "changed at %d", at)
	}
	_, err := store.ReadExport([]byte(`{"berth_store_format": 2, "more": true}` + "\nanything"))
	assert.ErrorIs(t, err, store.ErrNewerFormat)
}

func TestAnInterruptedImportIsNotServedAndCanBeFinished(t *testing.T) {
	for failAt := 1; failAt <= 3; failAt++ {
		s, export := store.NewMemory(), readExport(t, sample)
		require.ErrorIs(t, store.Import(t.Context(), &failing{Store: s, failAt: failAt}, export), errNoAnswer)
		require.ErrorIs(t, store.CheckFinished(t.Context(), s), store.ErrUnfinished)
		require.ErrorIs(t, store.Import(t.Context(), s, readExport(t, nil)), store.ErrUnfinished)
		require.NoError(t, store.Import(t.Context(), s, export))
		requireHolds(t, s, sample)
	}
}

// FuzzExport signs its input, so as to get past the checksum.
func FuzzExport(f *testing.F) {
	data := exported(f, sample)
	f.Add(data[:bytes.LastIndex(data, []byte(`{"sha256"`))])
	f.Fuzz(func(t *testing.T, body []byte) {
		export, err := store.ReadExport(fmt.Appendf(bytes.Clone(body), `{"sha256": "%x"}`, sha256.Sum256(body)))
		if err == nil {
			require.Equal(t, export.Rows(), readExport(t, export.Tables).Rows())
		}
	})
}

func TestAnExportThatWasSavedAsTextIsRestored(t *testing.T) {
	tables := map[string][]store.Change{"t": {put("a\r\n", "é\r"), put("\xff", "\r\n")}}
	written := string(exported(t, tables))
	crlf := strings.ReplaceAll(written, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"CRLF": crlf, "a BOM": "\ufeff" + crlf, "PowerShell's >": utf16,
		"CR": strings.ReplaceAll(written, "\n", "\r"), "blank lines": "\n" + strings.ReplaceAll(written, "\n", " \n \n"),
		"no last line break": strings.TrimSpace(written),
	} {
		export, err := store.ReadExport([]byte(saved))
		require.NoError(t, err, name)
		assert.Equal(t, readExport(t, tables), export, name)
	}
}
