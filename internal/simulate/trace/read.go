package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/crlf"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads a trace in CSV, plain or gzipped. An error gives the name, the line,
// the column and the cause.
func Read(name string, from io.Reader) (*Trace, error) {
	t := &Trace{Name: name}
	if err := t.read(from); err != nil {
		if at, is := errors.AsType[*lineError](err); is {
			return nil, fmt.Errorf("%s:%d: %w", name, at.line, at.error)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the compressed file is cut short")
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	slices.SortStableFunc(t.Requests, func(a, b Request) int { return cmp.Compare(a.Arrival, b.Arrival) })
	return t, nil
}

type lineError struct {
	error
	line int
}

func (t *Trace) read(from io.Reader) error {
	text, err := asText(from)
	if err != nil {
		return err
	}
	layout, above, err := findHeader(text)
	if err != nil {
		return err
	}
	for _, name := range layout.ignored {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s: the column %.40q is ignored", t.Name, name))
	}
	// Without a limit for each row, one stray quote would make a single cell of the rest of the file.
	limited := &io.LimitedReader{R: text}
	rows := newCSV(limited, layout.separator)
	for line := above; ; {
		limited.N = maxRowBytes + 8<<10 // The CSV reader reads ahead by up to 4 KiB.
		cells, err := rows.Read()
		malformed, _ := errors.AsType[*csv.ParseError](err)
		if malformed != nil {
			line = above + malformed.StartLine
		} else if err == nil {
			line, _ = rows.FieldPos(0)
			line += above
		}
		switch {
		case limited.N == 0:
			err = fmt.Errorf("the row is longer than the limit of %d KiB; is a quote not closed?", maxRowBytes>>10)
		case errors.Is(err, csv.ErrQuote):
			err = errors.New("a quote is not closed, or text follows the closing one")
		case malformed != nil:
			err = malformed.Err
		case errors.Is(err, io.EOF) && len(t.Requests) == 0:
			return errors.New("there is no request under the header")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case rows.InputOffset() > maxBytes:
			return fmt.Errorf("larger than the limit of %d MiB", maxBytes>>20)
		default:
			err = t.add(layout, cells, line)
		}
		if err != nil {
			return &lineError{err, line}
		}
	}
}

func (t *Trace) add(layout *layout, cells []string, line int) error {
	if !slices.ContainsFunc(cells, filled) {
		return nil
	}
	if len(t.Requests) == MaxRequests {
		return fmt.Errorf("more than the limit of %d requests", MaxRequests)
	}
	request, err := layout.request(cells, int64(len(t.Requests)))
	request.Line = line
	if len(t.Requests) == cap(t.Requests) { // Doubling copies less than append's own growth.
		t.Requests = slices.Grow(t.Requests, min(len(t.Requests), MaxRequests-len(t.Requests)))
	}
	t.Requests = append(t.Requests, request)
	return err
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

func newCSV(from io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(from)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return rows
}

// asText undoes gzip and UTF-16, and ends every line with LF.
func asText(from io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	switch start, _ := buffered.Peek(4); { // An error comes again with the next read.
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		var err error
		if from, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	case string(start) == "PK\x03\x04", string(start) == "\xd0\xcf\x11\xe0":
		return nil, errors.New("this is a workbook or a zip archive; save the sheet as CSV")
	}
	decoded := transform.NewReader(from, transform.Chain(unicode.BOMOverride(transform.Nop), new(crlf.Normalize)))
	return bufio.NewReaderSize(decoded, maxRowBytes), nil
}
