package inventory

import (
	"bytes"
	"fmt"
)

// A file's size alone does not bound its memory, as three bytes can stand for a map or an entry.
// The counts are about what an inventory of real hosts has at the largest size.
const (
	maxFileBytes   = 512 << 20
	maxValues      = 20_000_000
	maxCollections = 5_000_000
	maxEntries     = 2_000_000
)

// Limits on YAML alone.
const (
	// maxYAMLItems is nearly twice what a cloud of 60,000 hosts has.
	maxYAMLItems = 8_000_000
	maxDepth     = 32
	// maxFlowYAMLBytes limits YAML that starts with a brace. A larger file is far more likely JSON
	// with an error, which the YAML library would take gigabytes to find.
	maxFlowYAMLBytes = 16 << 20
	// maxExpansion bounds, in bytes, what aliases may add to a file.
	maxExpansion = 32 << 20
)

type counts struct{ values, collections int }

func (c counts) check() error {
	switch {
	case c.collections > maxCollections:
		return fmt.Errorf("more than the limit of %d lists and maps", maxCollections)
	case c.values > maxValues:
		return fmt.Errorf("more than the limit of %d values", maxValues)
	}
	return nil
}

// checkJSONSize counts commas and brackets, those in text included, which is quick and needs no memory.
func checkJSONSize(data []byte) error {
	return counts{values: occurrences(data, ","), collections: occurrences(data, "{", "[")}.check()
}

// checkYAMLSize bounds the tree that the YAML library builds of a whole file, as it cannot stream.
func checkYAMLSize(data []byte) error {
	if yamlItems(data) > maxYAMLItems {
		return fmt.Errorf("more than the limit of %d keys, list entries and comments for YAML; "+
			"write the inventory as JSON, and name it *.json", maxYAMLItems)
	}
	return nil
}

// yamlItems counts the punctuation that every key, list entry and comment needs. Each makes at most two nodes.
func yamlItems(data []byte) int {
	return occurrences(data, ":", "?", ",", "{", "[", "#", "- ", "-\t", "-\n", "-\r", "-\u0085", "-\u2028", "-\u2029")
}

func occurrences(data []byte, marks ...string) (total int) {
	for _, mark := range marks {
		total += bytes.Count(data, []byte(mark))
	}
	return total
}
