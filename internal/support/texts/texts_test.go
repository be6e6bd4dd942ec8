package texts

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"Hall A, Zürich 東京 می\u200cشود": "Hall A, Zürich 東京 می\u200cشود",
		"a\nb\r\tc":             `a\nb\u000d\u0009c`,
		"\x1b[2J\u009b2J\x7f":   `\u001b[2J\u009b2J\u007f`,
		"a\u202eb\u2028c\u0085": `a\u202eb\u2028c\u0085`,
		"\x9b2J":                "\ufffd2J",
	} {
		assert.Equal(t, want, OneLine(text))
	}
}

func TestEscapingKeepsTheMeaningOfJSON(t *testing.T) {
	const text = "a\\\u009b\x7f\u202e\x1b\n"
	var out strings.Builder
	require.NoError(t, json.NewEncoder(Escaping(&out)).Encode(text))
	assert.False(t, strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), Controls), out.String())
	var read string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &read))
	assert.Equal(t, text, read)
}

func TestClipStaysWithinItsBound(t *testing.T) {
	for most, want := range map[int]string{0: "", 2: "a", 3: "…", 5: "a…", 6: "aé…", 7: "aébcde"} {
		assert.Equal(t, want, Clip("aébcde", most))
	}
}

func TestSeries(t *testing.T) {
	for want, words := range map[string][]string{"": nil, "a": {"a"}, "a or b": {"a", "b"}, "a, b or c": {"a", "b", "c"}} {
		assert.Equal(t, want, Series(words, "or"))
	}
}
