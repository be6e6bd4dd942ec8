package kubernetes

import (
	"slices"
	"strings"
	"unique"
)

func (n *node) label(key string) string {
	for _, l := range n.labels {
		if rest, found := strings.CutPrefix(l.Value(), key); found && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

// NodeLabel returns a label's value by node, for the nodes on which it is not empty.
func (s *Source) NodeLabel(key string) map[string]string {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	values := map[string]string{}
	for name, n := range s.cluster.nodes.rows {
		if value := n.label(key); value != "" {
			values[name] = value
		}
	}
	return values
}

// domains names the node's rack, zone and so on. Each name includes the wider ones,
// since two zones may both have a rack 1.
func (n *node) domains(keys []string) (names []string) {
	wider := ""
	for i, key := range slices.Backward(keys) {
		value := n.label(key)
		if wider += "/" + value; value == "" {
			continue
		}
		if names == nil {
			names = make([]string, len(keys))
		}
		names[i] = unique.Make(wider).Value()
	}
	return names
}
