package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// maxTitleLines is how many lines may stand above the header.
const maxTitleLines = 50

type column int

const (
	arrival column = iota
	vcpus
	memory
	batch
	lifeMin
	lifeMax
	disk
	volumeSize
	volumeType
	volumeID
	locality
	columnCount
)

var columnNames = [columnCount]string{
	"arrival_s", "vcpus", "ram_mib", "batch", "life_min_s", "life_max_s", "disk_gb", "volume_gb", "volume_type",
	"volume_id", "locality",
}

func (c column) String() string { return columnNames[c] }

// layout is what the header says.
type layout struct {
	separator rune
	// position counts from 1, and is 0 for a column that the file lacks.
	position [columnCount]int
	// width is the number of cells up to the last that has a name.
	width   int
	ignored []string
}

// findHeader reads up to the end of the first row that names two of the columns, and counts the lines read.
func findHeader(text *bufio.Reader) (*layout, int, error) {
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	rest := start
	for above := range maxTitleLines + 1 {
		for _, separator := range ",;\t|" {
			rows := newCSV(bytes.NewReader(rest), separator)
			cells, err := rows.Read()
			known := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return columnOf(cell) < 0 })
			if err != nil || len(known) < 2 { // A title need not be CSV.
				continue
			}
			found, err := newLayout(cells, separator)
			if line, _ := rows.FieldPos(0); err != nil {
				return nil, 0, &lineError{err, above + line}
			}
			above += bytes.Count(rest[:rows.InputOffset()], []byte("\n"))
			_, err = text.Discard(len(start) - len(rest) + int(rows.InputOffset()))
			return found, above, err
		}
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	return nil, 0, fmt.Errorf("no header in the first %d lines names the columns %s, %s and %s",
		maxTitleLines+1, arrival, vcpus, memory)
}

// columnOf takes "RAM (MiB)" for ram_mib. It is negative for an unknown name.
func columnOf(name string) column {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("_-()[]", r)
	})
	return column(slices.Index(columnNames[:], strings.Join(words, "_")))
}

func newLayout(names []string, separator rune) (*layout, error) {
	l := &layout{separator: separator}
	for i, name := range names {
		switch c := columnOf(name); {
		case !filled(name):
			continue
		case c < 0:
			l.ignored = append(l.ignored, name)
		case l.has(c):
			return nil, fmt.Errorf("the header has %s twice", c)
		default:
			l.position[c] = i + 1
		}
		l.width = i + 1
	}
	required := []column{arrival, vcpus, memory}
	if l.has(lifeMin) || l.has(lifeMax) {
		required = append(required, lifeMin, lifeMax)
	}
	for _, c := range required {
		if !l.has(c) {
			return nil, fmt.Errorf("the header lacks the column %s", c)
		}
	}
	return l, nil
}

func (l *layout) has(c column) bool { return l.position[c] > 0 }
