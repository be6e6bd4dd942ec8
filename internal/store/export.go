package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/v1"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An export is lines of JSON: a header, the rows in order, and a trailer with
// the SHA-256 of all that precedes it.
type (
	exportHeader struct {
		Format json.Number `json:"berth_store_format"`
	}
	exportRow struct {
		Table string `json:"table"`
		Key   string `json:"key"`
		Value string `json:"value"`
		// Base64 is set, for both key and value, if either is not text.
		Base64 bool `json:"base64,omitempty"`
	}
	exportTrailer struct {
		SHA256 string `json:"sha256"`
	}
)

// WriteExport writes what Dump returned. Equal contents give equal bytes.
func WriteExport(w io.Writer, tables map[string][]Change) error {
	out, sum := bufio.NewWriter(w), sha256.New()
	lines := json.NewEncoder(io.MultiWriter(out, sum))
	if err := lines.Encode(exportHeader{json.Number(fmt.Sprint(FormatVersion))}); err != nil {
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		changes := slices.SortedFunc(slices.Values(tables[table]), func(a, b Change) int {
			return cmp.Compare(a.Key, b.Key)
		})
		for _, change := range changes {
			if err := lines.Encode(rowOf(table, change)); err != nil {
				return err
			}
		}
	}
	return errors.Join(lines.Encode(exportTrailer{hex.EncodeToString(sum.Sum(nil))}), out.Flush())
}

func rowOf(table string, change Change) exportRow {
	if utf8.ValidString(change.Key) && utf8.Valid(change.Value) {
		return exportRow{Table: table, Key: change.Key, Value: string(change.Value)}
	}
	encode := base64.StdEncoding.EncodeToString
	return exportRow{Table: table, Key: encode([]byte(change.Key)), Value: encode(change.Value), Base64: true}
}

func (row exportRow) change() (Change, error) {
	if !row.Base64 {
		return Change{Key: row.Key, Value: []byte(row.Value)}, nil
	}
	key, keyErr := base64.StdEncoding.DecodeString(row.Key)
	value, valueErr := base64.StdEncoding.DecodeString(row.Value)
	return Change{Key: string(key), Value: value}, errors.Join(keyErr, valueErr)
}

// Export is an export that is known to be whole.
type Export struct {
	Tables map[string][]Change
	sum    string
}

// asWritten undoes what an editor, a shell or a transfer as text does to a file. JSON escapes any CR of the contents.
func asWritten(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	written := make([]byte, 0, len(data))
	for line := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = bytes.Trim(line, " \t"); len(line) > 0 {
			written = append(append(written, line...), '\n')
		}
	}
	return bytes.TrimSuffix(written, []byte("\n")), err
}

// ReadExport checks an export from end to end.
func ReadExport(data []byte) (*Export, error) {
	data, err := asWritten(data)
	if err != nil {
		return nil, err
	}
	first, _, _ := bytes.Cut(data, []byte("\n"))
	var header exportHeader
	if json.Unmarshal(first, &header) != nil || header.Format == "" {
		return nil, errors.New("this is not an export of a berth store")
	}
	if err := acceptFormat(header.Format.String()); err != nil {
		return nil, err
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	var trailer exportTrailer
	if end == 0 || json.Unmarshal(data[end:], &trailer) != nil || trailer.SHA256 == "" {
		return nil, errors.New("the export is cut short: its last line is not its checksum")
	}
	if sum := sha256.Sum256(data[:end]); hex.EncodeToString(sum[:]) != trailer.SHA256 {
		return nil, errors.New("the export has been changed or damaged: its checksum does not match")
	}
	export, number := &Export{Tables: map[string][]Change{}, sum: trailer.SHA256}, 1
	for line := range bytes.Lines(data[len(first)+1 : end]) {
		number++
		if err := export.add(line); err != nil {
			return nil, fmt.Errorf("line %d of the export: %w", number, err)
		}
	}
	return export, nil
}

func (e *Export) add(line []byte) error {
	var row exportRow
	if err := json.Unmarshal(line, &row); err != nil {
		return err
	}
	change, err := row.change()
	e.Tables[row.Table] = append(e.Tables[row.Table], change)
	return errors.Join(err, checkKeys([]Change{change}))
}

// Rows counts the rows of all tables.
func (e *Export) Rows() (count int) {
	for _, changes := range e.Tables {
		count += len(changes)
	}
	return count
}
