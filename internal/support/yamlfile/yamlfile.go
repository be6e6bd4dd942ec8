// Package yamlfile reads the YAML files that operators write. They may hold secrets, so its errors repeat no value.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Parse returns the root of a file's one document, which is null for a file without any.
func Parse(name string, data []byte) (*yaml.Node, error) {
	loader, _ := yaml.NewLoader(bytes.NewReader(data)) // Only a bad option is an error.
	root := new(yaml.Node)
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			keepNullKeys(root)
			return root, nil
		case err != nil:
			return nil, Explain(name, data, err)
		case IsNull(document.Content[0]):
		case IsNull(root):
			root = document.Content[0]
		default:
			return nil, fmt.Errorf("%s:%d: a second YAML document; a file holds one", name, document.Line)
		}
	}
}

// keepNullKeys makes text of each key that is spelled null, which the library's decoder would drop.
func keepNullKeys(n *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Tag == "!!null" {
			child.Tag = "!!str"
		}
		keepNullKeys(child)
	}
}

// IsNull reports a value that is left out, or written as null or ~.
func IsNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// Swallowed reports a value, such as the token !x7 or &x7, that YAML takes for a tag or an anchor.
func Swallowed(node *yaml.Node) bool {
	customTag := node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")
	return customTag || node.Anchor != "" && IsNull(node)
}

// quoted is the part of a message that repeats the file, as for "token: *abc".
var quoted = regexp.MustCompile("(?s) ('[^']{2,}'|`.*`)")

func cause(err error) string {
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		return quoted.ReplaceAllString(failure.Message, "")
	}
	return "it cannot be read"
}

// hints name what editors and pasting leave in a file, and the parser's messages do not point to.
var hints = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{regexp.MustCompile(`[\x{fffd}\x00]`), "is not UTF-8 text; save the file as UTF-8"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
}

// Explain words an error of the YAML library as "name:line: cause".
func Explain(name string, data []byte, err error) error {
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok && failure.Mark.Line > 0 {
		name = fmt.Sprint(name, ":", failure.Mark.Line)
	}
	problem := name + ": not valid YAML: " + cause(err)
	if strings.Contains(cause(err), "unknown anchor") {
		return errors.New(problem + " (a value that starts with * must be in quotes)")
	}
	for _, h := range hints {
		if at := h.pattern.FindIndex(data); at != nil {
			return fmt.Errorf("%s (line %d %s)", problem, 1+bytes.Count(data[:at[0]], []byte("\n")), h.text)
		}
	}
	return errors.New(problem)
}
