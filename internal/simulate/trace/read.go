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
	text, err := newLines(from)
	if err != nil {
		return err
	}
	layout, err := findHeader(text)
	if err != nil {
		return err
	}
	for _, name := range layout.ignored {
		t.Warnings = append(t.Warnings, fmt.Sprintf("%s: the column %.40q is ignored", t.Name, name))
	}
	above := text.count
	rows := newCSV(text, layout.separator)
	for {
		cells, err := rows.Read()
		if malformed, is := errors.AsType[*csv.ParseError](err); is {
			return &lineError{malformed.Err, above + malformed.StartLine}
		}
		switch {
		case errors.Is(err, io.EOF) && len(t.Requests) == 0:
			return errors.New("there is no request under the header")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line, _ := rows.FieldPos(0)
		if err := t.add(layout, cells, above+line); err != nil {
			return &lineError{err, above + line}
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

// lines is a file as UTF-8 with every line ended by LF, and held to the limits.
type lines struct {
	scanner *bufio.Scanner
	// count and size are of the lines read so far.
	count, size int
	pending     bytes.Buffer
}

func newLines(from io.Reader) (*lines, error) {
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
	scanner := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(splitLines)
	return &lines{scanner: scanner}, nil
}

// splitLines also takes a lone CR, as in Excel's "CSV (Macintosh)", for the end of a line.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lines) next() ([]byte, error) {
	// After a failure the scanner would still give the half of a line that it has.
	if !l.scanner.Scan() || l.scanner.Err() != nil {
		switch err := l.scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return nil, &lineError{fmt.Errorf("the line is longer than the limit of %d bytes", maxLineBytes), l.count + 1}
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the compressed file is cut short")
		default:
			return nil, cmp.Or(err, io.EOF)
		}
	}
	l.count++
	if l.size += len(l.scanner.Bytes()) + 1; l.size > maxBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxBytes>>20)
	}
	return l.scanner.Bytes(), nil
}

func (l *lines) Read(into []byte) (int, error) {
	if l.pending.Len() == 0 {
		line, err := l.next()
		if err != nil {
			return 0, err
		}
		// Otherwise one stray quote would make a single cell of the rest of the file.
		if bytes.Count(line, []byte(`"`))%2 != 0 {
			return 0, &lineError{errors.New("a quote is not closed on its line"), l.count}
		}
		l.pending.Write(line)
		l.pending.WriteByte('\n')
	}
	return l.pending.Read(into)
}
