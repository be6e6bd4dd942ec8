package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/berth/berth/internal/support/yamlfile"
)

// maxMergeSteps bounds the work that the << of one file can cause.
const maxMergeSteps = 1_000_000

// addYAML does not use viper's reader, which gives no lines, folds the case of host names and reads 010 as 8.
func (l *layers) addYAML(d *document) error {
	root, err := yamlfile.Parse(d.path, []byte(d.text))
	if err != nil {
		return err
	}
	return l.addYAMLSection(d, "", root)
}

func (l *layers) addYAMLSection(d *document, section string, node *yaml.Node) error {
	return d.eachKey(node, section, func(name string, value *yaml.Node, at origin) error {
		if _, fixed := schema().sharedWithNova[name]; fixed && section == "" && name != "" {
			return l.addYAMLSection(d, name, value)
		}
		if free := schema().freeSection(name); free != nil && section == "" {
			return d.eachText(value, name, func(key, text string, at origin) error {
				return l.setFree(free, key, text, at)
			})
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
			if item = yamlfile.Resolve(item); item.Kind != yaml.ScalarNode {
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

// eachKey visits the members of the map at key, which is "" for the root.
func (d *document) eachKey(
	node *yaml.Node, key string, visit func(name string, value *yaml.Node, at origin) error,
) error {
	switch {
	case yamlfile.IsNull(node):
		return nil
	case node.Kind != yaml.MappingNode && key == "":
		return fmt.Errorf("%s: expected YAML keys and values; a file in nova.conf's syntax must end in .conf or .ini",
			d.at(node.Line).place)
	case node.Kind != yaml.MappingNode:
		return d.at(node.Line).errorf(key, "must be a map of keys to values")
	}
	members, err := yamlfile.Members(node, func(skipped *yaml.Node) error {
		if d.mergeSteps += 1 + len(skipped.Value); d.mergeSteps > maxMergeSteps {
			return errors.New("<< merges too much")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", d.at(node.Line).place, err)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(members, 2) {
		name, at := yamlfile.Resolve(pair[0]).Value, d.at(pair[0].Line)
		if first, twice := lines[name]; twice {
			return at.errorf(joinKey(key, name), "already set on line %d", first)
		}
		lines[name] = pair[0].Line
		if yamlfile.Swallowed(pair[1]) {
			return at.errorf(joinKey(key, name), "a value that starts with ! or & must be in quotes")
		}
		if err := visit(name, yamlfile.Resolve(pair[1]), at); err != nil {
			return err
		}
	}
	return nil
}

func scalar(node *yaml.Node) string {
	if yamlfile.IsNull(node) {
		return ""
	}
	return node.Value
}
