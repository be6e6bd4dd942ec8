package specmatch

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var table = []struct {
	requirement string
	yes, no     []string
}{
	{"gold", []string{"gold"}, []string{"Gold", "gold ", ""}},
	{"two words", []string{"two words"}, []string{"two"}},
	{"", []string{""}, []string{"x"}},
	{">=4", []string{">=4"}, []string{"5"}},
	{"> 4", []string{"> 4"}, []string{"5"}},
	{"= 4", []string{"4", "10", " 4.0 "}, []string{"3.9", "many"}},
	{"== 4", []string{"4.0"}, []string{"5"}},
	{"!= 4", []string{"5"}, []string{"4.0", "many"}},
	{">= 4 ignored", []string{"4", "inf"}, []string{"3", "nan"}},
	{"<= -1e3", []string{"-1000"}, []string{"0"}},
	{">= many", nil, []string{"4", "many"}},
	{">=", nil, []string{"4", ">="}},
	{"s== 4", []string{"4"}, []string{"4.0"}},
	{"s!= a", []string{"b"}, []string{"a"}},
	{"s< 3", []string{"10"}, []string{"3"}},
	{"s<= b", []string{"a", "b"}, []string{"c"}},
	{"s> b", []string{"c"}, []string{"b"}},
	{"s>= b", []string{"b", "c"}, []string{"a"}},
	{"<in> ilv", []string{"silver"}, []string{"gold"}},
	{"<in>", nil, []string{"", "x"}},
	{"<all-in> aes avx", []string{"['avx2', 'aes']"}, []string{"['aes']"}},
	{"<or> gold <or> silver <or>", []string{"gold", "silver"}, []string{"<or>", "bronze"}},
	{"<or> gold silver bronze", []string{"gold", "bronze"}, []string{"silver"}},
	{"<or>", nil, []string{""}},
}

func TestMatches(t *testing.T) {
	for _, c := range table {
		for _, value := range c.yes {
			assert.True(t, Parse(c.requirement).Matches(value), "%q on %q", c.requirement, value)
		}
		for _, value := range c.no {
			assert.False(t, Parse(c.requirement).Matches(value), "%q on %q", c.requirement, value)
		}
	}
}

func TestMatchesCapability(t *testing.T) {
	for _, c := range []struct {
		requirement string
		yes, no     []any
	}{
		{"lvm", []any{"lvm", []any{"rbd", "lvm"}}, []any{"rbd", nil, []any{}, map[string]any{}}},
		{"5", []any{"5"}, []any{5.0}},
		{">= 5", []any{5.0, "6"}, []any{4.5, nil}},
		{"True", []any{"True"}, []any{true}},
		{"<is> True", []any{true, "yes", 1.0, []any{false, true}}, []any{false, "no", nil}},
		{"<is> False", []any{false, "off"}, []any{true, nil}},
		{"<in> ssd", []any{"ssd-1", map[string]any{"ssd": nil}}, []any{map[string]any{"ssd-1": true}, 5.0}},
		{"<all-in> a b", []any{"<all-in> a b"}, []any{"a b"}},
		{"s!= 5", []any{5.0, "6"}, []any{"5"}},
	} {
		for _, capability := range c.yes {
			assert.True(t, Parse(c.requirement).MatchesCapability(capability), "%q on %#v", c.requirement, capability)
		}
		for _, capability := range c.no {
			assert.False(t, Parse(c.requirement).MatchesCapability(capability), "%q on %#v", c.requirement, capability)
		}
	}
}

func FuzzRequirement(f *testing.F) {
	for _, c := range table {
		f.Add(c.requirement, "gold", 4.0)
	}
	f.Fuzz(func(t *testing.T, text, value string, number float64) {
		r := Parse(text)
		require.Equal(t, text, r.String())
		if low, high, ok := r.Range(); ok {
			require.Equal(t, low <= number && number <= high, r.Matches(strconv.FormatFloat(number, 'f', -1, 64)))
		}
		if !strings.Contains(text, "<is>") && !strings.Contains(text, "<all-in>") {
			require.Equal(t, r.Matches(value), r.MatchesCapability([]any{nil, value}))
		}
		if words := strings.Fields(value); len(words) == 1 {
			require.True(t, Parse("<or> other <or> "+value).Matches(words[0]))
			require.NotEqual(t, Parse("s< "+value).Matches(text), Parse("s>= "+value).Matches(text))
		}
	})
}
