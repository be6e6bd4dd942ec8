package filters

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// version is major, minor, patch, and -1 for a pre-release.
type version [4]int64

// unpackVersion reads Nova's packed form, in which 7002000 is 7.2.0 and 6003 is 6.3.
func unpackVersion(packed int64) version {
	for 0 < packed && packed < 1e6 {
		packed *= 1000
	}
	return version{packed / 1e6, packed / 1000 % 1000, packed % 1000}
}

// versionRange is a list of bounds, such as ">=6.2, <8.0", that must all hold.
type versionRange []versionBound

type versionBound struct {
	operator string
	version  version
}

var boundSyntax = regexp.MustCompile(`^\s*([<>]=?|[=!]=)\s*(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?([ab]\d+)?\s*$`)

func parseVersionRange(text string) (bounds versionRange, ok bool) {
	if text == "" {
		return nil, true
	}
	for part := range strings.SplitSeq(text, ",") {
		match := boundSyntax.FindStringSubmatch(part)
		if match == nil {
			return nil, false
		}
		bound := versionBound{operator: match[1]}
		for i, digits := range match[2:5] {
			bound.version[i], _ = strconv.ParseInt(digits, 10, 64) // An absent patch is 0.
		}
		if match[5] != "" {
			bound.version[3] = -1
		}
		bounds = append(bounds, bound)
	}
	return bounds, true
}

func (r versionRange) admits(packed int64) bool {
	have := unpackVersion(packed)
	return !slices.ContainsFunc(r, func(b versionBound) bool {
		return !holds(b.operator, slices.Compare(have[:], b.version[:]))
	})
}

// holds reports whether the outcome of a three-way comparison satisfies an operator.
func holds(operator string, order int) bool {
	switch operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "!=":
		return order != 0
	}
	return order == 0
}
