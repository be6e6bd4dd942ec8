package jsonlist

import (
	"bytes"
	"io"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func FuzzStringsAgreeWithTheLibrary(f *testing.F) {
	for _, text := range []string{
		`["a","b"]`, `["a", "b"]`, `[""]`, `[",",","]`, `["",",",""]`, `["a" ,"b"]`, `["a",1,"b"]`, `["a",["b"],"c"]`,
		`["a",{"b":"c"},"d"]`, `["a\"","b"]`, `["]","["]`, `[ "a" ]`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var items []any
		if json.Unmarshal([]byte(text), &items) != nil {
			return
		}
		list, err := Strings(jsontext.NewDecoder(bytes.NewBufferString(text)), len(items))
		for i, item := range items {
			if _, isString := item.(string); !isString {
				require.ErrorIs(t, err, ErrNotString)
				require.Len(t, list, i)
				return
			}
			require.Equal(t, item, list[i])
		}
		require.NoError(t, err)
		require.Len(t, list, len(items))
	})
}
