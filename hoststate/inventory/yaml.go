package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/support/yamlerror"
)

const (
	maxDepth = 32
	// maxExpansion bounds, in bytes, what aliases may add to a YAML file.
	maxExpansion = 32 << 20
)

// lineMark says that the JSON from offset on came from a line of the YAML.
type lineMark struct{ offset, line int }

func fromYAML(name string, data []byte, pieceSize int) (*document, error) {
	c := converter{document: document{name: name}, budget: 2*len(data) + maxExpansion, cuts: findCuts(data, pieceSize)}
	if c.cuts.longestPiece(len(data)) > maxPieceBytes {
		return nil, fmt.Errorf(
			"%s: YAML over %d MiB must start each entry of its lists on a line with \"- \"; "+
				"or write it as JSON and name it *.json", name, maxPieceBytes>>20)
	}
	decoder := yaml.NewDecoder(c.cuts.reader(data))
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		switch {
		case errors.Is(err, io.EOF) && c.json == nil:
			return nil, fmt.Errorf("%s: %w", name, errEmpty)
		case errors.Is(err, io.EOF):
			return &c.document, nil
		case err != nil:
			return nil, yamlerror.Explain(name, data, err, c.cuts.fileLine)
		case root.Content[0].ShortTag() == "!!null":
		case c.json == nil:
			err = c.value(root.Content[0], 0, false)
		case c.cuts.startsPiece(root.Line):
			err = c.resume(root.Content[0])
		default:
			err = c.errorAt(&root, "a second YAML document; an inventory is one")
		}
		if err != nil {
			return nil, err
		}
	}
}

// converter writes YAML as JSON, so that one decoder checks both.
type converter struct {
	document
	budget int
	cuts   cuts
}

// resume writes a piece whose first key goes on with the list that the last piece ended in.
func (c *converter) resume(piece *yaml.Node) error {
	c.json = append(bytes.TrimSuffix(c.json, []byte("]}")), ',')
	if err := c.items(piece.Content[1], 1, false); err != nil {
		return err
	}
	c.json = append(c.json, ',')
	err := c.members(&yaml.Node{Content: piece.Content[2:]}, map[string]bool{}, 0, false)
	c.close('}')
	return err
}

func (c *converter) errorAt(n *yaml.Node, cause string) error {
	return fmt.Errorf("%s:%d: %s", c.name, c.cuts.fileLine(n.Line), cause)
}

// spend bounds the work that aliases can cause.
func (c *converter) spend(n *yaml.Node, depth int) error {
	if depth > maxDepth {
		return c.errorAt(n, fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth))
	}
	if c.budget -= len(n.Value) + 4; c.budget < 0 {
		return c.errorAt(n, fmt.Sprintf("aliases expand past the limit of %d MiB", maxExpansion>>20))
	}
	return nil
}

func (c *converter) mark(n *yaml.Node) {
	if line := c.cuts.fileLine(n.Line); len(c.lines) == 0 || c.lines[len(c.lines)-1].line != line {
		c.lines = append(c.lines, lineMark{len(c.json), line})
	}
}

// value writes a node. freeForm says that no field's type will interpret it.
func (c *converter) value(n *yaml.Node, depth int, freeForm bool) error {
	if err := c.spend(n, depth); err != nil {
		return err
	}
	c.mark(n)
	switch n.Kind {
	case yaml.AliasNode:
		return c.value(n.Alias, depth+1, freeForm)
	case yaml.MappingNode:
		c.json = append(c.json, '{')
		err := c.members(n, map[string]bool{}, depth, freeForm)
		c.close('}')
		return err
	case yaml.SequenceNode:
		c.json = append(c.json, '[')
		return c.items(n, depth, freeForm)
	default:
		return c.scalar(n, freeForm)
	}
}

// items writes a list's entries and closes it.
func (c *converter) items(n *yaml.Node, depth int, freeForm bool) error {
	for _, item := range n.Content {
		if err := c.value(item, depth+1, freeForm); err != nil {
			return err
		}
		c.json = append(c.json, ',')
	}
	c.close(']')
	return nil
}

func (c *converter) close(bracket byte) {
	c.json = append(bytes.TrimSuffix(c.json, []byte(",")), bracket)
}

// members writes a map's own keys, then those it merges in with <<. It skips
// the keys that a map nearer to the top of the merge has written.
func (c *converter) members(n *yaml.Node, written map[string]bool, depth int, freeForm bool) error {
	var merges []*yaml.Node
	own := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		switch err := c.spend(key, depth); {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return c.errorAt(key, "a key must be plain text")
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
			continue
		case written[key.Value] && !own[key.Value]:
			continue
		}
		written[key.Value], own[key.Value] = true, true
		if err := c.member(key, value, depth, freeForm); err != nil {
			return err
		}
	}
	return c.merge(merges, written, depth+1, freeForm)
}

func (c *converter) member(key, value *yaml.Node, depth int, freeForm bool) error {
	c.mark(key)
	if err := c.quote(key); err != nil {
		return err
	}
	c.json = append(c.json, ':')
	err := c.value(value, depth+1, freeForm || key.Value == "cpu_info" || key.Value == "extra_capabilities")
	c.json = append(c.json, ',')
	return err
}

func (c *converter) merge(sources []*yaml.Node, written map[string]bool, depth int, freeForm bool) error {
	for _, n := range sources {
		err := c.spend(n, depth)
		switch {
		case err != nil:
		case n.Kind == yaml.AliasNode:
			err = c.merge([]*yaml.Node{n.Alias}, written, depth+1, freeForm)
		case n.Kind == yaml.SequenceNode:
			err = c.merge(n.Content, written, depth+1, freeForm)
		case n.Kind == yaml.MappingNode:
			err = c.members(n, written, depth, freeForm)
		default:
			err = c.errorAt(n, "<< takes a map or a list of maps")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scalar keeps the spelling, so that the name 010 and the metadata True stay as they are.
func (c *converter) scalar(n *yaml.Node, freeForm bool) error {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		c.json = append(c.json, "null"...)
	case tag == "!!bool" && freeForm:
		c.json = fmt.Append(c.json, strings.EqualFold(n.Value, "true"))
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).Kind() == '0' && jsontext.Value(n.Value).IsValid():
		c.json = append(c.json, n.Value...)
	default:
		return c.quote(n)
	}
	return nil
}

func (c *converter) quote(n *yaml.Node) (err error) {
	if c.json, err = jsontext.AppendQuote(c.json, n.Value); err != nil {
		return c.errorAt(n, "not valid UTF-8")
	}
	return nil
}
