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
