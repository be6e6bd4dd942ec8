package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHostNamesDecodeAsAnyListOfStrings(t *testing.T) {
	for _, list := range []string{
		`null`, `[]`, "[ \n]", `["a"]`, `[ "a" , "b,c", "]" ,"é", "" ]`, `["a\"b", "\u00e9"]`, `["a", null]`,
		`["a", 1]`, `[["a"]]`, `["a", {}]`, `"a"`, `["a",]`, `["a" "b"]`, `["a`,
	} {
		var want struct{ Hosts []string }
		var got ScheduleRequest
		body := `{"hosts": ` + list + `}`
		if err := DecodeFrom(strings.NewReader(body), &got); json.Unmarshal([]byte(body), &want) != nil {
			assert.Contains(t, AsError(err).Field, "hosts", list)
		} else if assert.NoError(t, err, list) {
			assert.Equal(t, want.Hosts, []string(got.Hosts), list)
		}
	}
}

func BenchmarkDecodeCandidates(b *testing.B) {
	names := make([]string, 60_000)
	for i := range names {
		names[i] = fmt.Sprintf("compute-%05d.example.org", i)
	}
	body, err := json.Marshal(map[string]any{"hosts": names})
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, DecodeFrom(bytes.NewReader(body), new(ScheduleRequest)))
	}
}
