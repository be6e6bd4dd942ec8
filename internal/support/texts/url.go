package texts

import (
	"net/url"
	"regexp"
)

var percentEscapes = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)

// Unquote decodes the %XX escapes in a part of a URL. Like Python's, it leaves any other % as it is.
func Unquote(text string) string {
	return percentEscapes.ReplaceAllStringFunc(text, func(escapes string) string {
		plain, _ := url.PathUnescape(escapes) // The pattern admits only valid ones.
		return plain
	})
}
