package yamlfile

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

const maxMergeDepth = 32

// Members returns a map's keys and values in turn: its own, and then those that it merges in with <<. Of two
// maps that have a key, the earlier wins. A key that one map repeats is returned twice, for the caller to refuse.
// So that the caller can bound the work, Members calls skip for each merged map and overridden key, and
// gives up on an error.
//
// The library's merge hides repeated keys, or else takes quadratic time to find them, and refuses nested lists.
func Members(n *yaml.Node, skip func(*yaml.Node) error) ([]*yaml.Node, error) {
	if !slices.ContainsFunc(n.Content, IsMerge) {
		return n.Content, nil
	}
	m := merger{skip: skip, takenFrom: map[string]int{}}
	err := m.addMap(n, 0)
	return m.members, err
}

// IsMerge reports the key <<.
func IsMerge(n *yaml.Node) bool { return n.Tag == "!!merge" }

// Resolve returns the node that an alias refers to, and any other node as it is.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type merger struct {
	skip    func(*yaml.Node) error
	members []*yaml.Node
	// maps counts the maps so far, and takenFrom has the number of the one that gave each key.
	maps      int
	takenFrom map[string]int
}

func (m *merger) addMap(n *yaml.Node, depth int) error {
	m.maps++
	var sources []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := Resolve(pair[0])
		if IsMerge(pair[0]) {
			sources = append(sources, pair[1])
		} else if from, taken := m.takenFrom[key.Value]; !taken || from == m.maps {
			m.takenFrom[key.Value], m.members = m.maps, append(m.members, pair...)
		} else if err := m.skip(key); err != nil {
			return err
		}
	}
	return m.addSources(sources, depth+1)
}

func (m *merger) addSources(sources []*yaml.Node, depth int) error {
	for _, source := range sources {
		source = Resolve(source)
		err := m.skip(source)
		switch {
		case err != nil:
		case depth > maxMergeDepth:
			err = fmt.Errorf("<< merges a map into itself, or goes deeper than the limit of %d levels", maxMergeDepth)
		case source.Kind == yaml.MappingNode:
			err = m.addMap(source, depth)
		case source.Kind == yaml.SequenceNode:
			err = m.addSources(source.Content, depth+1)
		default:
			err = errors.New("<< takes a map or a list of maps")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
