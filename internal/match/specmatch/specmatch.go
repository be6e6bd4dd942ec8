// Package specmatch evaluates the operators that Nova and Cinder allow in the
// values of extra specs, such as ">= 4" and "<or> gold <or> silver".
package specmatch

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Requirement is a parsed extra-spec value.
type Requirement struct {
	text     string
	operator string
	operands []string
}

// Parse never fails: text that starts with no operator asks for equality.
func Parse(text string) Requirement {
	r := Requirement{text: text}
	if words := strings.Fields(text); len(words) > 0 {
		r.operator, r.operands = words[0], words[1:]
	}
	return r
}

func (r Requirement) String() string { return r.text }

// Matches applies Nova's operators. Where a numeric one meets something that
// is no number, the value does not match.
func (r Requirement) Matches(value string) bool {
	switch r.operator {
	case "<or>":
		for i := 0; i < len(r.operands); i += 2 {
			if r.operands[i] == value {
				return true
			}
		}
		return false
	case "<in>":
		return len(r.operands) > 0 && strings.Contains(value, r.operands[0])
	case "<all-in>":
		return len(r.operands) > 0 &&
			!slices.ContainsFunc(r.operands, func(part string) bool { return !strings.Contains(value, part) })
	case "s==", "s!=", "s<", "s<=", "s>", "s>=":
		return len(r.operands) > 0 && Compare(r.operator[1:], value, r.operands[0])
	case "=", "==", "!=", ">=", "<=":
		if len(r.operands) == 0 {
			return false
		}
		have, haveErr := strconv.ParseFloat(strings.TrimSpace(value), 64)
		want, wantErr := strconv.ParseFloat(r.operands[0], 64)
		return haveErr == nil && wantErr == nil && Compare(r.operator, have, want)
	}
	return value == r.text
}

// Range returns the inclusive bounds of the numbers that match, if the
// requirement is of that kind.
func (r Requirement) Range() (low, high float64, ok bool) {
	if len(r.operands) == 0 {
		return 0, 0, false
	}
	want, err := strconv.ParseFloat(r.operands[0], 64)
	if err != nil || math.IsNaN(want) {
		return 0, 0, false
	}
	switch r.operator {
	case "=", ">=":
		return want, math.Inf(1), true
	case "<=":
		return math.Inf(-1), want, true
	case "==":
		return want, want, true
	}
	return 0, 0, false
}

// Compare applies one of ==, !=, <, <=, > and >=.
func Compare[T cmp.Ordered](operator string, have, want T) bool {
	switch operator {
	case "==":
		return have == want
	case "!=":
		return have != want
	case "<":
		return have < want
	case "<=":
		return have <= want
	case ">":
		return have > want
	}
	return have >= want // A lone "=" means "at least".
}

// MatchesCapability applies Cinder's operators to a capability as
// encoding/json decodes it. A list matches if any item does. Cinder compares
// without converting, so "5" does not equal the number 5, nor "True" a boolean.
func (r Requirement) MatchesCapability(capability any) bool {
	if list, isList := capability.([]any); isList {
		return slices.ContainsFunc(list, r.MatchesCapability)
	}
	var text string
	switch value := capability.(type) {
	case map[string]any:
		if r.operator == "<in>" && len(r.operands) > 0 {
			_, found := value[r.operands[0]]
			return found
		}
	case string:
		if r.operator == "<all-in>" { // Only Nova has it.
			return value == r.text
		}
		if r.operator != "<is>" {
			return r.Matches(value)
		}
		text = value
	case bool:
		if text = "0"; value {
			text = "1"
		}
	case float64:
		text = strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return false
	}
	switch r.operator {
	case "<is>":
		return len(r.operands) > 0 && IsTrue(text) == IsTrue(r.operands[0])
	case "=", "==", "!=", ">=", "<=":
		return r.Matches(text)
	}
	return r.operator == "s!=" && len(r.operands) > 0
}

// IsTrue reads a boolean as OpenStack does.
func IsTrue(text string) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "t", "true", "on", "y", "yes":
		return true
	}
	return false
}
