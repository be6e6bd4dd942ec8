// Package oslo reads files in the syntax of oslo.config, such as nova.conf.
//
// Such files hold passwords, so no error of this package repeats a line or a value.
package oslo

import (
	"fmt"
	"strings"
	"unicode"
)

// DefaultSection is the one section whose name is matched with regard to case.
const DefaultSection = "DEFAULT"

// Entry is one assignment.
type Entry struct {
	// Section is DefaultSection or a name in lower case.
	Section string
	Key     string
	// Value has its lines joined by "\n", and the first line's outer quotes removed.
	Value string
	// Raw is Value with those quotes kept.
	Raw  string
	Line int
}

// SyntaxError is a line that oslo.config would refuse.
type SyntaxError struct {
	Line  int
	Cause string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Parse returns the assignments of a file in order, repeated keys included.
// An error is a *SyntaxError.
func Parse(text string) ([]Entry, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	var p parser
	for line := range strings.Lines(text) {
		p.line++
		if cause := p.read(strings.TrimRightFunc(line, unicode.IsSpace)); cause != "" {
			return nil, &SyntaxError{Line: p.line, Cause: cause}
		}
	}
	p.endValue()
	return p.entries, nil
}

type parser struct {
	entries []Entry
	section string
	line    int
	value   []string // the lines of the last entry, while it may still continue
}

// read takes one line and returns what is wrong with it, if anything.
func (p *parser) read(line string) string {
	if line != "" && (line[0] == ' ' || line[0] == '\t') {
		if p.value == nil {
			return "an indented line must continue the value of a key just above it"
		}
		p.value = append(p.value, strings.TrimSpace(line))
		return ""
	}
	p.endValue()
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
		return ""
	case line[0] == '[':
		return p.readSection(line)
	}
	return p.readAssignment(line)
}

func (p *parser) readSection(line string) string {
	name, closed := strings.CutSuffix(line[1:], "]")
	switch {
	case !closed:
		return "a section header must end with ']'"
	case name == "":
		return "a section needs a name"
	}
	p.section = normalSection(name)
	return ""
}

func (p *parser) readAssignment(line string) string {
	cut := strings.IndexAny(line, "=:")
	if cut < 0 {
		return "expected 'key = value', but the line has no '=' or ':'"
	}
	key := strings.TrimSpace(line[:cut])
	switch {
	case key == "":
		return "the key is empty"
	case p.section == "":
		return "a key must come after a section header such as [DEFAULT]"
	}
	p.entries = append(p.entries, Entry{Section: p.section, Key: key, Line: p.line})
	p.value = []string{strings.TrimSpace(line[cut+1:])}
	return ""
}

func (p *parser) endValue() {
	if p.value == nil {
		return
	}
	entry := &p.entries[len(p.entries)-1]
	entry.Raw = strings.Join(p.value, "\n")
	p.value[0] = unquote(p.value[0])
	entry.Value = strings.Join(p.value, "\n")
	p.value = nil
}

func unquote(value string) string {
	if value != "" && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0] {
		return value[1:max(1, len(value)-1)]
	}
	return value
}

func normalSection(name string) string {
	if name == DefaultSection {
		return name
	}
	return strings.ToLower(name)
}
