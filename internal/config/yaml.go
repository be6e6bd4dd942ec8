package config

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/support/yamlerror"
)

func (l *layers) addYAML(d *document) error {
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	for seen := false; ; {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return yamlerror.Explain(d.path, []byte(d.text), err, nil)
		case isNull(root.Content[0]):
			continue
		case seen:
			return fmt.Errorf("%s: a second YAML document; give it as a file of its own", d.at(root.Line).place)
		}
		seen = true
		if err := l.addYAMLSection(d, "", root.Content[0]); err != nil {
			return err
		}
	}
}

func (l *layers) addYAMLSection(d *document, section string, node *yaml.Node) error {
	return d.eachKey(node, section, func(name string, value *yaml.Node, at origin) error {
		if _, fixed := schema().sharedWithNova[name]; fixed && section == "" && name != "" {
			return l.addYAMLSection(d, name, value)
		}
		if free := schema().freeSection(name); free != nil && section == "" {
			return d.eachText(value, name, func(key, text string, at origin) error { return l.setFree(free, key, text, at) })
		}
		o := schema().lookup(section, name)
		if o == nil {
			return unknownKey(at, section, name)
		}
		written, err := d.plainValue(value, o.key())
		if err != nil {
			return err
		}
		return l.set(o, setting{written, at})
	})
}

// plainValue returns a node as written, leaving types to the option: a host named "no" or "010" stays so.
func (d *document) plainValue(node *yaml.Node, key string) (any, error) {
	switch node.Kind {
	case yaml.SequenceNode:
		items := make([]string, len(node.Content))
		for i, item := range node.Content {
			if item = resolve(item); item.Kind != yaml.ScalarNode {
				return nil, d.at(item.Line).errorf(key, "item %d must be a single value", i+1)
			}
			items[i] = strings.TrimSpace(scalar(item))
		}
		return items, nil
	case yaml.MappingNode:
		pairs := map[string]string{}
		err := d.eachText(node, key, func(name, text string, _ origin) error {
			pairs[name] = text
			return nil
		})
		return pairs, err
	}
	return scalar(node), nil
}

func (d *document) eachText(node *yaml.Node, key string, visit func(name, text string, at origin) error) error {
	return d.eachKey(node, key, func(name string, value *yaml.Node, at origin) error {
		if value.Kind != yaml.ScalarNode {
			return at.errorf(key, "each value must be text; put it in quotes")
		}
		return visit(name, scalar(value), at)
	})
}

func (d *document) eachKey(node *yaml.Node, key string, visit func(name string, value *yaml.Node, at origin) error) error {
	switch {
	case isNull(node):
		return nil
	case node.Kind != yaml.MappingNode && key == "":
		return fmt.Errorf("%s: expected YAML keys and values; a file in nova.conf's syntax must end in .conf or .ini",
			d.at(node.Line).place)
	case node.Kind != yaml.MappingNode:
		return d.at(node.Line).errorf(key, "must be a map of keys to values")
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		name, line := resolve(node.Content[i]).Value, node.Content[i].Line
		if first, twice := lines[name]; twice {
			return d.at(line).errorf(joinKey(key, name), "already set on line %d", first)
		}
		lines[name] = line
		if swallowed(node.Content[i+1]) {
			return d.at(line).errorf(joinKey(key, name), "a value that starts with ! or & must be in quotes")
		}
		if err := visit(name, resolve(node.Content[i+1]), d.at(line)); err != nil {
			return err
		}
	}
	return nil
}

// swallowed reports a value, such as the token !x7 or &x7, that YAML takes for a tag or an anchor.
func swallowed(node *yaml.Node) bool {
	customTag := node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")
	return customTag || node.Anchor != "" && isNull(node)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func scalar(node *yaml.Node) string {
	if isNull(node) {
		return ""
	}
	return node.Value
}
