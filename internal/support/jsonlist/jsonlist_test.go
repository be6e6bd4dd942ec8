package jsonlist

import (
	"bytes"
	"io"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
)

func TestStrings(t *testing.T) {
	read := func(text string) ([]string, error) {
		return Strings(jsontext.NewDecoder(bytes.NewBufferString(text)), 3)
	}
	for text, want := range map[string][]string{
		`null`: nil, `[]`: {}, `["", "a"]`: {"", "a"}, `["]", "a,\"b\"", "\u00e9 and a long tail"]`: {"]", `a,"b"`, "é and a long tail"},
	} {
		list, err := read(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, list, text)
	}
	for text, want := range map[string]error{
		`"a"`: ErrNotList, `{}`: ErrNotList, `["a", null]`: ErrNotString, `[["a"]]`: ErrNotString,
		`["a", "b", "c", "d"]`: ErrTooLong, `["a"`: io.ErrUnexpectedEOF,
	} {
		_, err := read(text)
		assert.ErrorIs(t, err, want, text)
	}
}
