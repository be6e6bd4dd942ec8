package inventory

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/aliasdata"

	"github.com/berth/berth/internal/support/yamlfile"
)

const (
	maxDepth = 32
	// maxExpansion bounds, in bytes, what aliases may add to a YAML file.
	maxExpansion = 32 << 20
	maxAnchored  = 5_000_000
)

// lineMark says that the JSON from offset on came from a line of the YAML.
type lineMark struct{ offset, line int }

func fromYAML(name string, data []byte, pieceSize int) (*document, error) {
	c := converter{document: document{name: name}, budget: 2*len(data) + maxExpansion, cuts: findCuts(data, pieceSize)}
	if !c.cuts.fit(data) {
		return nil, fmt.Errorf(
			"%s: YAML over %d MiB or %d values must start each entry of its lists on a line with \"- \"; "+
				"or write it as JSON and name it *.json", name, maxPieceBytes>>20, maxPieceValues)
	}
	keepAnchors, _ := aliasdata.New(aliasdata.WithStream(true)) // Only bad options are an error, here and below.
	loader, _ := yaml.NewLoader(c.cuts.reader(data), yaml.WithPlugin(keepAnchors))
	for {
		var root yaml.Node
		err := loader.Load(&root)
		switch c.anchored += countAnchored(&root, false); {
		case errors.Is(err, io.EOF) && c.json == nil:
			return nil, fmt.Errorf("%s: %w", name, errEmpty)
		case errors.Is(err, io.EOF):
			return &c.document, nil
		case err != nil:
			return nil, yamlfile.Explain(name, data, err, c.cuts.fileLine)
		case c.anchored > maxAnchored:
			return nil, fmt.Errorf("%s: anchors hold more than the limit of %d keys and values", name, maxAnchored)
		case yamlfile.IsNull(root.Content[0]):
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

// converter writes YAML as JSON, so that one decoder checks both. The libraries that do so go through
// Go values, which loses the lines for errors and the spelling of 010 or 1.0.
type converter struct {
	document
	budget int
	cuts   cuts
	tally  tally
	// counted is how much of the JSON is in the tally.
	counted int
	// anchored counts the nodes that the parser keeps for aliases.
	anchored int
}

// countNew tallies what has been written, now and then.
func (c *converter) countNew() error {
	if len(c.json)-c.counted < pieceBytes {
		return nil
	}
	written := c.json[c.counted:]
	c.counted = len(c.json)
	return c.tally.add(written)
}

func countAnchored(n *yaml.Node, inAnchor bool) (count int) {
	if inAnchor = inAnchor || n.Anchor != ""; inAnchor {
		count++
	}
	for _, child := range n.Content {
		count += countAnchored(child, inAnchor)
	}
	return count
}

// resume writes a piece whose first key goes on with the list that the last piece ended in.
func (c *converter) resume(piece *yaml.Node) error {
	c.json = append(bytes.TrimSuffix(c.json, []byte("]}")), ',')
	if err := c.items(piece.Content[1], 1, false); err != nil {
		return err
	}
	c.json = append(c.json, ',')
	return c.members(&yaml.Node{Kind: yaml.MappingNode, Content: piece.Content[2:]}, 0, false)
}

func (c *converter) errorAt(n *yaml.Node, cause string) error {
	return fmt.Errorf("%s:%d: %s", c.name, c.cuts.fileLine(n.Line), cause)
}

// spend bounds the work that aliases can cause.
func (c *converter) spend(n *yaml.Node) error {
	if c.budget -= len(n.Value) + 4; c.budget < 0 {
		return fmt.Errorf("aliases expand past the limit of %d MiB", maxExpansion>>20)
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
	if depth > maxDepth {
		return c.errorAt(n, fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth))
	}
	if err := cmp.Or(c.spend(n), c.countNew()); err != nil {
		return c.errorAt(n, err.Error())
	}
	c.mark(n)
	switch n.Kind {
	case yaml.AliasNode:
		return c.value(n.Alias, depth+1, freeForm)
	case yaml.MappingNode:
		c.json = append(c.json, '{')
		return c.members(n, depth, freeForm)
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

func (c *converter) members(n *yaml.Node, depth int, freeForm bool) error {
	members, err := yamlfile.Members(n, func() error { return c.spend(n) })
	if err != nil {
		return c.errorAt(n, err.Error())
	}
	for pair := range slices.Chunk(members, 2) {
		key, value := pair[0], pair[1]
		if key.Kind != yaml.ScalarNode {
			return c.errorAt(key, "a key must be plain text")
		}
		c.mark(key)
		c.budget -= len(key.Value)
		if err := c.quote(key); err != nil {
			return err
		}
		c.json = append(c.json, ':')
		isFree := freeForm || key.Value == "cpu_info" || key.Value == "extra_capabilities"
		if err := c.value(value, depth+1, isFree); err != nil {
			return err
		}
		c.json = append(c.json, ',')
	}
	c.close('}')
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
