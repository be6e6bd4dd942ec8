package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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

// findHeader reads up to the first line that names two of the columns.
func findHeader(text *lines) (*layout, error) {
	for range maxTitleLines + 1 {
		line, err := text.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		for _, separator := range ",;\t|" {
			cells, _ := newCSV(bytes.NewReader(line), separator).Read() // A title need not be CSV.
			if known := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool {
				return columnOf(cell) < 0
			}); len(known) < 2 {
				continue
			}
			found, err := newLayout(cells, separator)
			if err != nil {
				return nil, &lineError{err, text.count}
			}
			return found, nil
		}
	}
	return nil, fmt.Errorf("no header in the first %d lines names the columns %s, %s and %s",
		maxTitleLines+1, arrival, vcpus, memory)
}

// columnOf takes "RAM (MiB)" for ram_mib. It is negative for an unknown name.
func columnOf(name string) column {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" \u00a0_-()[]", r) })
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
