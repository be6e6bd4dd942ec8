package cli

import (
	"errors"
	"strings"

	"github.com/berth/berth/internal/support/texts"
)

// errorText formats an error for a terminal. Joined errors get a line each. Any other
// line break came with some input, and is escaped.
func errorText(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		joined, is := inner.(interface{ Unwrap() []error })
		if !is {
			continue
		}
		before, after, found := strings.Cut(err.Error(), errors.Join(joined.Unwrap()...).Error())
		if !found {
			break
		}
		var lines []string
		for _, each := range joined.Unwrap() {
			lines = append(lines, errorText(each))
		}
		return texts.OneLine(before) + strings.Join(lines, "\n") + texts.OneLine(after)
	}
	return texts.OneLine(err.Error())
}
