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
	quoted    = regexp.MustCompile(` '[^']{2,}'`)
	oddIndent = regexp.MustCompile(`(?m)^ *[\t\x{a0}]`)
)

// Explain returns "name:line: cause", and repeats nothing of data, which may hold
// secrets. fileLine, if not nil, translates the parser's line numbers.
func Explain(name string, data []byte, err error, fileLine func(int) int) error {
	parts := message.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 where the parser gives none.
	if fileLine != nil {
		line = fileLine(line)
	}
	cause := "not valid YAML: " + quoted.ReplaceAllString(parts[2], "")
	if offset := firstNonText(data); offset >= 0 {
		line, cause = lineAt(data, offset), "not UTF-8 text; save the file as UTF-8"
	} else if at := oddIndent.FindIndex(data); at != nil {
		cause += fmt.Sprintf(" (line %d is indented with a tab or a no-break space; use spaces)", lineAt(data, at[0]))
	} else if strings.Contains(cause, "unknown anchor") {
		cause += " (a value that starts with * must be in quotes)"
	}
	if line == 0 {
		return fmt.Errorf("%s: %s", name, cause)
	}
	return fmt.Errorf("%s:%d: %s", name, line, cause)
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
