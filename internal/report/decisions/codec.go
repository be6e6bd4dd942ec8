package decisions

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// codec writes values, or reads them if reading is set, so that one function describes a layout for both.
// It takes the place of JSON, with which storing would cost the claim rate several times as much. A text
// is written once in a segment, and referred to by its number after that.
type codec struct {
	reading bool

	out     []byte
	numbers map[string]uint64

	in    string
	texts []string
	// broken says that the input is malformed. All further values are then zero.
	broken bool
}

func (c *codec) fail() { c.in, c.broken = "", true }

func (c *codec) uint(v *uint64) {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, *v)
		return
	}
	value, width := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if *v = value; width <= 0 {
		c.fail()
		return
	}
	c.in = c.in[width:]
}

func number[T int | int64](c *codec, v *T) {
	u := uint64(*v)
	if c.uint(&u); c.reading {
		*v = T(u)
	}
}

// length reads a count of things that each take a byte at least.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.in)) {
		c.fail()
		return 0
	}
	return n
}

// float reverses the bytes, as gob does, which makes round numbers short.
func (c *codec) float(v *float64) {
	u := bits.ReverseBytes64(math.Float64bits(*v))
	if c.uint(&u); c.reading {
		*v = math.Float64frombits(bits.ReverseBytes64(u))
	}
}

func (c *codec) bool(v *bool) { c.flags(v) }

func (c *codec) flags(flags ...*bool) {
	var u uint64
	for i, flag := range flags {
		if *flag {
			u |= 1 << i
		}
	}
	if c.uint(&u); c.reading {
		for i, flag := range flags {
			*flag = u>>i&1 == 1
		}
	}
}

func (c *codec) time(v *time.Time) {
	seconds, nanoseconds := v.Unix(), int64(v.Nanosecond())
	number(c, &seconds)
	if number(c, &nanoseconds); c.reading {
		*v = time.Unix(seconds, nanoseconds)
	}
}

// id is for a text that is unlikely to come again.
func (c *codec) id(v *string) {
	if n := c.length(len(*v)); c.reading {
		*v, c.in = c.in[:n], c.in[n:]
	} else {
		c.out = append(c.out, *v...)
	}
}

// text writes 0 for an empty text, 1 and the text for a new one, and 2 and up for those seen before.
func (c *codec) text(v *string) {
	var code uint64
	if !c.reading && *v != "" {
		if code = c.numbers[*v]; code == 0 {
			code, c.numbers[*v] = 1, uint64(len(c.numbers))+2
		}
	}
	switch c.uint(&code); {
	case code == 1:
		if c.id(v); c.reading {
			c.texts = append(c.texts, *v)
		}
	case !c.reading:
	case code == 0:
		*v = ""
	case code-2 < uint64(len(c.texts)):
		*v = c.texts[code-2]
	default:
		c.fail()
	}
}

func (c *codec) textList(v *[]string) { list(c, v, (*codec).text) }

func list[T any](c *codec, v *[]T, each func(*codec, *T)) {
	if n := c.length(len(*v)); c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		each(c, &(*v)[i])
	}
}

func optional[T any](c *codec, v **T, each func(*codec, *T)) {
	present := *v != nil
	if c.bool(&present); !present {
		return
	}
	if c.reading {
		*v = new(T)
	}
	each(c, *v)
}

func dictionary[T any](c *codec, v *map[string]T, each func(*codec, *T)) {
	n := c.length(len(*v))
	if n == 0 {
		return
	}
	var key string
	var value, zero T
	if !c.reading {
		for key, value = range *v {
			c.text(&key)
			each(c, &value)
		}
		return
	}
	*v = make(map[string]T, n)
	for range n {
		value = zero
		c.text(&key)
		each(c, &value)
		(*v)[key] = value
	}
}
