package texts

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Controls reports whether a terminal acts on a character, or lets it break or reorder a line.
func Controls(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// OneLine writes out each such character as an escape, so that a text can only be read.
func OneLine(text string) string { return escape(text, "") }

// Escaping returns a writer that does so for all but line breaks and tabs. JSON keeps its meaning,
// as the escapes are its own. A Write must not end within a character.
func Escaping(to io.Writer) io.Writer { return escaping{to} }

type escaping struct{ to io.Writer }

func (e escaping) Write(data []byte) (int, error) {
	if _, err := io.WriteString(e.to, escape(string(data), "\n\t")); err != nil {
		return 0, err
	}
	return len(data), nil
}

func escape(text, except string) string {
	first := strings.IndexFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if first < 0 {
		return text
	}
	var safe strings.Builder
	safe.Grow(len(text))
	safe.WriteString(text[:first])
	for _, r := range text[first:] {
		switch {
		case !Controls(r) || strings.ContainsRune(except, r):
			safe.WriteRune(r)
		case r == '\n':
			safe.WriteString(`\n`)
		default:
			fmt.Fprintf(&safe, `\u%04x`, r)
		}
	}
	return safe.String()
}
