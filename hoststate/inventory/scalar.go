package inventory

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// The limits keep a total times its ratio within an int64.
const (
	maxNumber = 1e12
	maxRatio  = 1e6
)

const maxMetric = 1e100

// readText reads any scalar as it is written, and null as "". So an id may be
// a bare number, and a number may be quoted, as Cinder's sometimes are.
func readText(d *jsontext.Decoder, text *string) error {
	if kind := d.PeekKind(); kind == '{' || kind == '[' {
		return errors.Join(d.SkipValue(), errors.New("must be a single value, not a list or a map"))
	}
	token, err := d.ReadToken()
	if *text = ""; err == nil && token.Kind() != 'n' {
		*text = token.String()
	}
	return err
}

// readScalar parses a scalar into value. Null leaves value alone.
func readScalar[T any](d *jsontext.Decoder, value *T, parse func(string) (T, error)) error {
	if d.PeekKind() == 'n' {
		return d.SkipValue()
	}
	var text string
	if err := readText(d, &text); err != nil {
		return err
	}
	parsed, err := parse(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%w, not %.40q", err, text)
	}
	*value = parsed
	return nil
}

// amount is a number that is not negative.
type amount float64

func (a *amount) UnmarshalJSONFrom(d *jsontext.Decoder) error { return readScalar(d, a, parseAmount) }

func parseAmount(text string) (amount, error) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case f < 0:
		return 0, errors.New("must be 0 or more")
	case f > maxNumber:
		return 0, fmt.Errorf("must be at most %.0f", maxNumber)
	case err != nil || math.IsNaN(f):
		return 0, errors.New("must be a number")
	}
	return amount(f), nil
}

// count is a whole amount.
type count int64

func (c *count) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return readScalar(d, c, func(text string) (count, error) {
		a, err := parseAmount(text)
		if err == nil && a != amount(count(a)) {
			err = errors.New("must be a whole number")
		}
		return count(a), err
	})
}

// metric is a number that a weigher can multiply without overflow.
type metric float64

func (m *metric) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return readScalar(d, m, func(text string) (metric, error) {
		value, err := texts.Number(text)
		if math.Abs(value) > maxMetric {
			err = fmt.Errorf("must be within ±%g", maxMetric)
		}
		return metric(value), err
	})
}

func convertNumbers[To, From ~float64 | ~int64](from map[string]From) map[string]To {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]To, len(from))
	for name, value := range from {
		to[name] = To(value)
	}
	return to
}

// flag is a boolean, in any of its usual spellings.
type flag bool

func (f *flag) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return readScalar(d, f, func(text string) (flag, error) {
		value, err := texts.Bool(text)
		return flag(value), err
	})
}

func (f *flag) or(absent bool) bool {
	if f == nil {
		return absent
	}
	return bool(*f)
}

// autoRatio is an amount, or ratioAuto.
type autoRatio float64

const ratioAuto autoRatio = -1

func (r *autoRatio) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return readScalar(d, r, func(text string) (autoRatio, error) {
		if strings.EqualFold(text, "auto") {
			return ratioAuto, nil
		}
		a, err := parseAmount(text)
		return autoRatio(a), err
	})
}

// capacity is an amount, "infinite", "unknown" or null.
type capacity struct {
	value hoststate.Capacity
	given bool
}

func (c *capacity) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	c.given = true
	return readScalar(d, &c.value, func(text string) (hoststate.Capacity, error) {
		switch strings.ToLower(text) {
		case "infinite":
			return hoststate.Capacity{Kind: hoststate.CapacityInfinite}, nil
		case "unknown":
			return hoststate.Capacity{Kind: hoststate.CapacityUnknown}, nil
		}
		a, err := parseAmount(text)
		if err != nil {
			err = fmt.Errorf("%w (or infinite, or unknown)", err)
		}
		return hoststate.GB(float64(a)), err
	})
}

func (c *capacity) MarshalJSONTo(e *jsontext.Encoder) error {
	switch c.value.Kind {
	case hoststate.CapacityKnown:
		return e.WriteToken(jsontext.Float(c.value.GB))
	case hoststate.CapacityInfinite, hoststate.CapacityUnknown:
		return e.WriteToken(jsontext.String(c.value.String()))
	case hoststate.CapacityAbsent:
	}
	return e.WriteToken(jsontext.Null)
}
