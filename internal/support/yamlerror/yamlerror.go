// Package yamlerror words the YAML parser's errors for the person who wrote the file.
package yamlerror

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	message = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// quoted is the part of a message that repeats the file, as for "token: *abc".
	quoted = regexp.MustCompile(` '[^']{2,}'`)
)

// hints name what pasting leaves in a file, and the parser's messages do not point to.
var hints = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
}

// Explain returns "name:line: cause", and repeats nothing of data, which may hold
// secrets. fileLine, if not nil, translates the parser's line numbers.
func Explain(name string, data []byte, err error, fileLine func(int) int) error {
	parts := message.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 where the parser gives none.
	if fileLine != nil {
		line = fileLine(line)
	}
	var cause string
	if offset := firstNonText(data); offset >= 0 {
		line, cause = lineAt(data, offset), "not UTF-8 text; save the file as UTF-8"
	} else {
		cause = "not valid YAML: " + quoted.ReplaceAllString(parts[2], "") + hint(data, parts[2])
	}
	if line == 0 {
		return fmt.Errorf("%s: %s", name, cause)
	}
	return fmt.Errorf("%s:%d: %s", name, line, cause)
}

func hint(data []byte, problem string) string {
	if strings.Contains(problem, "unknown anchor") {
		return " (a value that starts with * must be in quotes)"
	}
	for _, h := range hints {
		if at := h.pattern.FindIndex(data); at != nil {
			return fmt.Sprintf(" (line %d %s)", lineAt(data, at[0]), h.text)
		}
	}
	return ""
}

func firstNonText(data []byte) int {
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 || r < ' ' && r != '\t' && r != '\n' && r != '\r' {
			return offset
		}
		offset += size
	}
	return -1
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
