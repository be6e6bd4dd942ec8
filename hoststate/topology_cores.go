package hoststate

import (
	"encoding/binary"

	lru "github.com/hashicorp/golang-lru/v2"
)

// knownCores has the layouts of cores that were seen last. A cloud has a few for each kind of hardware.
var knownCores, _ = lru.New[string, [][]int](256) // It fails only for a size below 1.

// InternSiblings returns a list that equals siblings, for [NUMACell.Siblings]. Cells that have the same cores then
// share one list, which saves memory, and stays in the processor's cache from host to host. Nothing may change it.
func InternSiblings(siblings [][]int) [][]int {
	if len(siblings) == 0 {
		return siblings
	}
	key := make([]byte, 0, 256)
	for _, core := range siblings {
		key = binary.AppendUvarint(key, uint64(len(core)))
		for _, cpu := range core {
			key = binary.AppendVarint(key, int64(cpu))
		}
	}
	if known, found := knownCores.Get(string(key)); found {
		return known
	}
	knownCores.Add(string(key), siblings)
	return siblings
}
