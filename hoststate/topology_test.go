package hoststate

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func twoCells() *Topology {
	cell := func(id int, cpus ...int) NUMACell {
		return NUMACell{
			ID: id, Dedicated: CPUSet{}.With(cpus...), Siblings: [][]int{cpus[:2], cpus[2:]},
			Pages: []Pages{{SizeKB: 4, Total: 1 << 20}, {SizeKB: 2048, Total: 2048}},
		}
	}
	return &Topology{Cells: []NUMACell{cell(0, 0, 1, 2, 3), cell(1, 4, 5, 6, 7)}, Pools: []PCIPool{
		{Count: 1, Tags: map[string]string{"vendor_id": "8086"}},
		{Count: 1, Tags: map[string]string{"vendor_id": "10de", "address": "a"}},
		{Cell: 1, Count: 1, Tags: map[string]string{"vendor_id": "10de", "address": "b"}},
	}}
}

const storedUse = `{"cells": [{"id": 0, "memory_mb": 1024, "page_size_kb": 2048, "shared_cpus": 1, "pinned_cpus": [2, 3]}],
	"devices": [{"numa_node": 1, "count": 1, "tags": {"vendor_id": "10de", "address": "b"}}]}`

func TestAUseIsCountedEvenIfItsPicksAreTaken(t *testing.T) {
	var use TopologyUse
	require.NoError(t, json.Unmarshal([]byte(storedUse), &use, json.RejectUnknownMembers(true)))
	empty := twoCells()
	once := empty.With(&use)
	assert.Equal(t, twoCells(), empty)
	cell := once.Cells[0]
	assert.Equal(t, []any{"2-3", int64(1024), 1, int64(512)},
		[]any{cell.Pinned.String(), cell.MemoryUsedMB, cell.SharedUsed, cell.Pages[1].Used})
	assert.Equal(t, empty.Pools[:2], once.Pools)

	twice := once.With(&use)
	assert.Equal(t, "0-3", twice.Cells[0].Pinned.String())
	assert.Equal(t, empty.Pools[:1], twice.Pools)

	thrice := twice.With(&use)
	assert.Equal(t, "4-5", thrice.Cells[1].Pinned.String())
	assert.Equal(t, 1, thrice.FreeDevices())

	assert.Equal(t, empty, empty.With(&TopologyUse{Cells: []CellUse{{ID: 9, MemoryMB: 1}}}))
	assert.Same(t, empty, empty.With(nil))
	assert.Nil(t, (*Topology)(nil).With(&use))
}

func TestCPUSetAsText(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "^1": "", " 3, 1 - 2,,7": "1-3,7", "^64-126,0-200,^5": "0-4,6-63,127-200", "8191": "8191", "0-8191": "0-8191",
	} {
		set, err := ParseCPUSet(text)
		require.NoError(t, err)
		assert.Equal(t, want, set.String())
		assert.Equal(t, CPUSet(nil).With(set.List()...), set)
	}
	for _, text := range []string{"a", "2-1", "-1", "1-", "1--2", "8192", "^"} {
		_, err := ParseCPUSet(text)
		assert.ErrorContains(t, err, "is not a CPU or a range of CPUs from 0 to 8191", text)
	}
}

func TestOnlyEqualSiblingsShareAList(t *testing.T) {
	first := InternSiblings([][]int{{0, 1}, {2, 3}})
	assert.Same(t, &first[0], &InternSiblings([][]int{{0, 1}, {2, 3}})[0])
	for _, other := range [][][]int{nil, {{0}, {1, 2, 3}}, {{0, 1, 2, 3}}, {{2, 3}, {0, 1}}, {{0, 1}, {2, 3}, {}}} {
		assert.Equal(t, other, InternSiblings(other))
	}
}
