package topology

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawUsedHost(t *rapid.T) *hoststate.Host {
	h := newHost(oneOf(t, "cells", 2, 2, 1, 3), 12)
	for i := range h.Topology.Cells {
		cell := &h.Topology.Cells[i]
		if threads := oneOf(t, "threads", 2, 2, 2, 1, 4); threads != 2 {
			cell.Siblings = slices.Collect(slices.Chunk(cell.Dedicated.List(), threads))
		}
		cell.Siblings = cell.Siblings[oneOf(t, "cores left out", 0, 0, 0, 2):]
		cell.Pinned = cell.Pinned.With(rapid.SliceOfN(rapid.SampledFrom(cell.Dedicated.List()), 0, 12).Draw(t, "pinned")...)
		cell.Shared = cell.Shared.With(100*i+94, 100*i+95, 100*i+96, 100*i+97)
		cell.SharedUsed, cell.MemoryUsedMB = oneOf(t, "vcpus used", 0, 3, 11), oneOf[int64](t, "memory used", 0, 5000, 15000)
		cell.Pages[0].Used, cell.Pages[1].Used = oneOf[int64](t, "small", 0, 600_000), oneOf[int64](t, "huge", 0, 1100, 2048)
		cell.Pages = append(cell.Pages, hoststate.Pages{SizeKB: 1 << 20, Total: oneOf[int64](t, "gigantic", 0, 0, 3)})
		cell.Pages = cell.Pages[:oneOf(t, "page sizes", 3, 3, 3, 0)]
		h.Topology.Pools = append(h.Topology.Pools, pool{
			Cell: oneOf(t, "near", i, i, hoststate.NoID), Count: oneOf(t, "devices", 3, 1, 0),
			Tags: oneOf(t, "kind", gpu, gpu, tags{"vendor_id": "8086"}),
		})
	}
	return h
}

func drawWant(t *rapid.T) *wants {
	want := &wants{CPUPolicy: oneOf(t, "policy", dedicated, dedicated, shared, mixed)}
	if want.CPUPolicy == dedicated {
		want.ThreadPolicy = oneOf(t, "thread policy", "", "", requireThreads, requireThreads, isolate)
		want.EmulatorPolicy = oneOf(t, "emulator", "", "", "", isolate)
	}
	cell := guest{
		MemoryMB:   oneOf[int64](t, "memory", 512, 1024),
		PageSizeKB: oneOf[int64](t, "pages", 0, 0, 2048, hoststate.PagesLarge, hoststate.PagesAny, hoststate.PagesSmall),
	}
	for cell.ID = range oneOf(t, "guest cells", 1, 1, 2) {
		if cell.ID == 0 || oneOf(t, "uneven", false, false, true) {
			if want.CPUPolicy != shared {
				cell.Dedicated = oneOf(t, "dedicated", 2, 1, 3, 4)
			}
			if want.CPUPolicy != dedicated {
				cell.Shared = oneOf(t, "shared", 1, 2)
			}
		}
		want.Cells = append(want.Cells, cell)
	}
	for range oneOf(t, "requests", 0, 0, 0, 0, 1, 2) {
		want.PCI = append(want.PCI, gpus(oneOf(t, "count", 1, 2), oneOf(t, "device policy", legacy, required, preferred, socket)))
	}
	return want
}

func TestAFillerCountsAsManyAsCanBeTakenInTurn(t *testing.T) {
	several := 0
	rapid.Check(t, func(t *rapid.T) {
		want, o := drawWant(t), Options{Pack: rapid.Bool().Draw(t, "pack")}
		filler := NewFiller(want, o)
		for range 8 {
			h := drawUsedHost(t)
			own, counted := *h, 0
			for more := filler.Start(&own); more; {
				var added int
				added, more = filler.Add(1000)
				counted, several = counted+added, several+min(added-1, 1)
			}
			taken := 0
			for use, fits := Fit(h, want, nil, o); fits; use, fits = Fit(h, want, nil, o) {
				h.Topology, taken = h.Topology.With(use), taken+1
			}
			require.Equal(t, taken, counted)
		}
	})
	require.Positive(t, several)
}
