package filters

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/match/specmatch"
)

// version is a release's numbers, without trailing zeros, so that 6.2 equals 6.2.0.
type version []int64

func newVersion(numbers ...int64) version {
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers
}

// unpackVersion reads Nova's packed form, in which 7002000 is 7.2.0 and 6003 is 6.3.
func unpackVersion(packed int64) [3]int64 {
	for 0 < packed && packed < 1e6 {
		packed *= 1000
	}
	return [3]int64{packed / 1e6, packed / 1000 % 1000, packed % 1000}
}

// versionRange is a list of bounds, such as ">=6.2, <8.0", that must all hold.
type versionRange []versionBound

type versionBound struct {
	operator string
	version  version
	// side is -1 for a pre-release, which comes just before its numbers, and 1 for a post-release.
	side int
}

// boundSyntax takes the versions of Python's packaging, as Nova does, except epochs and local ones.
var boundSyntax = regexp.MustCompile(`(?i)^\s*([<>]=?|[=!]=)\s*v?(\d{1,9}(?:\.\d{1,9})*)` +
	`([-_.]?(?:a|alpha|b|beta|c|rc|pre|preview)[-_.]?\d*)?(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?\s*$`)

func parseVersionRange(text string) (bounds versionRange, ok bool) {
	if text == "" {
		return nil, true
	}
	for part := range strings.SplitSeq(text, ",") {
		match := boundSyntax.FindStringSubmatch(part)
		if match == nil {
			return nil, false
		}
		var numbers []int64
		for digits := range strings.SplitSeq(match[2], ".") {
			number, _ := strconv.ParseInt(digits, 10, 64) // The pattern allows nothing else.
			numbers = append(numbers, number)
		}
		bound := versionBound{operator: match[1], version: newVersion(numbers...)}
		switch pre, post, dev := match[3] != "", match[4] != "", match[5] != ""; {
		case pre, dev && !post:
			bound.side = -1
		case post:
			bound.side = 1
		}
		bounds = append(bounds, bound)
	}
	return bounds, true
}

func (r versionRange) admits(packed int64) bool {
	numbers := unpackVersion(packed)
	have := newVersion(numbers[:]...)
	return !slices.ContainsFunc(r, func(b versionBound) bool {
		return !specmatch.Compare(b.operator, cmp.Or(slices.Compare(have, b.version), -b.side), 0)
	})
}
