package trace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth/berth/hoststate"
)

// row reads the cells of one request, and keeps the first error.
type row struct {
	*layout
	cells []string
	err   error
}

// request reads a row. Without a column for it, each row is a batch, numbered nth.
func (l *layout) request(cells []string, nth int64) (Request, error) {
	if len(cells) < l.width {
		return Request{}, fmt.Errorf("the row has %d of the header's %d cells; is a %q missing, or the file cut short?",
			len(cells), l.width, l.separator)
	}
	if slices.ContainsFunc(cells[l.width:], filled) {
		return Request{}, fmt.Errorf("the row has a value beyond the header's %d columns; is there a stray %q?",
			l.width, l.separator)
	}
	r := row{layout: l, cells: cells}
	request := Request{
		Arrival: r.number(arrival, 0, maxSeconds),
		Batch:   nth,
		Size: Size{
			VCPUs: r.number(vcpus, 1, maxAmount), MemoryMB: r.number(memory, 1, maxAmount), DiskGB: r.optional(disk),
		},
	}
	if l.has(batch) {
		request.Batch = r.number(batch, 0, maxSeconds)
	}
	request.Lifetime, request.Volume = r.lifetime(), r.volume()
	return request, r.err
}

func (r *row) failf(c column, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %w", c, fmt.Errorf(format, args...))
	}
}

func (r *row) text(c column) string {
	if !r.has(c) {
		return ""
	}
	return strings.TrimSpace(r.cells[r.position[c]-1])
}

func (r *row) number(c column, least, most int64) int64 {
	text := r.text(c)
	n, err := wholeNumber(text, r.separator)
	switch {
	case text == "":
		r.failf(c, "is empty")
	case err != nil:
		r.failf(c, "%.40q %w", text, err)
	case n < least || n > most:
		r.failf(c, "must be from %d to %d, not %.40s", least, most, text)
	}
	return n
}

func (r *row) optional(c column) int64 {
	if r.text(c) == "" {
		return 0
	}
	return r.number(c, 0, maxAmount)
}

// lifetime is the midpoint of the bounds, rounded up.
func (r *row) lifetime() int64 {
	if r.text(lifeMax) == "" {
		r.optional(lifeMin)
		return Forever
	}
	least, most := r.number(lifeMin, 0, maxSeconds), r.number(lifeMax, 0, maxSeconds)
	if most < least {
		r.failf(lifeMax, "%d is less than %s, %d", most, lifeMin, least)
	}
	return max((least+most+1)/2, minLifetime)
}

func (r *row) volume() *Volume {
	id, size, kind := r.text(volumeID), r.optional(volumeSize), r.text(volumeType)
	mode := hoststate.Locality(strings.ToLower(r.text(locality)))
	switch {
	case mode != "" && !mode.Valid():
		r.failf(locality, "must be strict-local, best-effort or disabled, not %.40q", r.text(locality))
	case id != "" && (size > 0 || kind != ""):
		r.failf(volumeID, "names a volume that exists, so %s and %s must be empty", volumeSize, volumeType)
	case size == 0 && kind != "":
		r.failf(volumeType, "needs a size in %s", volumeSize)
	case id != "" || size > 0:
		return &Volume{ID: id, SizeGB: size, Type: kind, Locality: mode}
	}
	return nil
}

var (
	// ambiguous has one mark, which could separate thousands or decimals.
	ambiguous    = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	zeroFraction = regexp.MustCompile(`[.,]0+$`)
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+|([ '’\x{a0}\x{202f}]\d{3})+)$`)
	scientific   = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[eE]\+?(\d\d?)$`)
)

// wholeNumber reads a number as a spreadsheet may have formatted it.
func wholeNumber(text string, separator rune) (int64, error) {
	// Out of range gives the nearest int64, which the caller refuses in better words.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return n, nil
	}
	if parts := scientific.FindStringSubmatch(text); parts != nil {
		return expand(parts[1], parts[2], parts[3])
	}
	// Where commas separate the cells, a comma is not a decimal mark.
	if ambiguous.MatchString(text) && (separator != ',' || strings.Contains(text, ".")) {
		return 0, errors.New("may be thousands or a fraction; save the column as plain whole numbers")
	}
	if !grouped.MatchString(text) {
		text = zeroFraction.ReplaceAllString(text, "")
	}
	if grouped.MatchString(text) {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), "")
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errNotWhole
	}
	return n, nil
}

var errNotWhole = errors.New("is not a whole number")

// expand takes R's 1e+05, which is exact, and refuses a spreadsheet's 1.15E+05, which is not.
func expand(first, fraction, exponent string) (int64, error) {
	places, _ := strconv.Atoi(exponent) // It has one or two digits.
	switch {
	case fraction == "":
		fraction = strings.Repeat("0", places)
	case len(fraction) < places:
		return 0, errors.New("may have been rounded; save the column as plain whole numbers")
	case strings.Trim(fraction[places:], "0") != "":
		return 0, errNotWhole
	}
	n, _ := strconv.ParseInt(first+fraction[:places], 10, 64) // At worst it is out of range.
	return n, nil
}
