package inventory

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/berth/berth/internal/support/yamlfile"
)

// lineMark says that the JSON from offset on came from a line of the YAML.
type lineMark struct{ offset, line int }

func fromYAML(name string, data []byte) (*document, error) {
	if err := checkYAMLSize(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if yamlfile.IsNull(root) {
		return nil, fmt.Errorf("%s: %w", name, errEmpty)
	}
	var text bytes.Buffer
	c := converter{
		name: name, budget: 2*len(data) + maxExpansion,
		// A repeated key is left for the decoder, which reports it as it does in a JSON file.
		encoder: jsontext.NewEncoder(&text, jsontext.AllowDuplicateNames(true)),
	}
	if err := c.value(root, 0, false); err != nil {
		return nil, err
	}
	return &document{name: name, json: text.Bytes(), lines: c.lines}, nil
}

// converter passes a YAML tree to the JSON encoder, so that one decoder checks both formats. The libraries
// that convert go through Go values, which loses the lines for errors and the spelling of 010 or 1.0.
type converter struct {
	name    string
	encoder *jsontext.Encoder
	lines   []lineMark
	// budget is how many more bytes may be written, which bounds the work that aliases can cause.
	budget int
	counts counts
}

// value writes a node. freeForm says that no field's type will interpret it.
func (c *converter) value(n *yaml.Node, depth int, freeForm bool) error {
	if depth > maxDepth {
		return c.errorAt(n, fmt.Errorf("nested deeper than the limit of %d levels", maxDepth))
	}
	if err := cmp.Or(c.spend(n), c.counts.check()); err != nil {
		return c.errorAt(n, err)
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.value(n.Alias, depth+1, freeForm)
	case yaml.MappingNode:
		return c.mapping(n, depth, freeForm)
	case yaml.SequenceNode:
		return c.sequence(n, depth, freeForm)
	default:
		return c.scalar(n, freeForm)
	}
}

func (c *converter) sequence(n *yaml.Node, depth int, freeForm bool) error {
	c.counts.collections++
	if err := c.write(n, jsontext.BeginArray); err != nil {
		return err
	}
	for item := range consume(n.Content, 1) {
		if err := c.value(item[0], depth+1, freeForm); err != nil {
			return err
		}
	}
	return c.encoder.WriteToken(jsontext.EndArray)
}

func (c *converter) mapping(n *yaml.Node, depth int, freeForm bool) error {
	c.counts.collections++
	members, err := yamlfile.Members(n, c.spend)
	if err != nil {
		return c.errorAt(n, err)
	}
	if err := c.write(n, jsontext.BeginObject); err != nil {
		return err
	}
	for pair := range consume(members, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return c.errorAt(key, errors.New("a key must be plain text"))
		}
		c.budget -= len(key.Value)
		if err := c.write(key, jsontext.String(key.Value)); err != nil {
			return err
		}
		isFree := freeForm || key.Value == "cpu_info" || key.Value == "extra_capabilities"
		if err := c.value(pair[1], depth+1, isFree); err != nil {
			return err
		}
	}
	return c.encoder.WriteToken(jsontext.EndObject)
}

// scalar keeps the spelling, so that the name 010 and the metadata True stay as they are.
func (c *converter) scalar(n *yaml.Node, freeForm bool) error {
	c.counts.values++
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return c.write(n, jsontext.Null)
	case tag == "!!bool" && freeForm:
		return c.write(n, jsontext.Bool(strings.EqualFold(n.Value, "true")))
	case (tag == "!!int" || tag == "!!float") && isJSONNumber(jsontext.Value(n.Value)):
		c.mark(n)
		return c.encoder.WriteValue(jsontext.Value(n.Value))
	}
	return c.write(n, jsontext.String(n.Value))
}

func isJSONNumber(text jsontext.Value) bool { return text.Kind() == '0' && text.IsValid() }

func (c *converter) write(n *yaml.Node, token jsontext.Token) error {
	c.mark(n)
	if err := c.encoder.WriteToken(token); err != nil {
		return c.errorAt(n, err)
	}
	return nil
}

func (c *converter) mark(n *yaml.Node) {
	if len(c.lines) == 0 || c.lines[len(c.lines)-1].line != n.Line {
		c.lines = append(c.lines, lineMark{int(c.encoder.OutputOffset()), n.Line})
	}
}

func (c *converter) spend(n *yaml.Node) error {
	if c.budget -= len(n.Value) + 4; c.budget < 0 {
		return fmt.Errorf("aliases expand past the limit of %d MiB", maxExpansion>>20)
	}
	return nil
}

func (c *converter) errorAt(n *yaml.Node, cause error) error {
	return fmt.Errorf("%s:%d: %w", c.name, n.Line, cause)
}

// consume yields nodes, size at a time, and then lets go of them, so that a large tree is freed as it is written.
// It works on a copy of the list, as an alias may come back to the original.
func consume(nodes []*yaml.Node, size int) iter.Seq[[]*yaml.Node] {
	left := slices.Clone(nodes)
	return func(yield func([]*yaml.Node) bool) {
		for chunk := range slices.Chunk(left, size) {
			if !yield(chunk) {
				return
			}
			clear(chunk)
		}
	}
}
