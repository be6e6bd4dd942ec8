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

// tally counts the values in JSON by their commas and brackets, which is quick and errs only upward.
type tally struct{ values, collections int }

func (t *tally) add(json []byte) error {
	t.values += bytes.Count(json, []byte(","))
	t.collections += bytes.Count(json, []byte("{")) + bytes.Count(json, []byte("["))
	switch {
	case t.collections > maxCollections:
		return fmt.Errorf("more than the limit of %d lists and maps", maxCollections)
	case t.values > maxValues:
		return fmt.Errorf("more than the limit of %d values", maxValues)
	}
	return nil
}
