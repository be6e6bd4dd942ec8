// Package trace reads and makes up traces: lists of requests for instances, with
// their times of arrival and their lifetimes. docs/simulation.md has the format.
package trace

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// Limits on a trace.
const (
	MaxRequests = 5_000_000
	// maxBytes is counted after decompression.
	maxBytes    = 1 << 30
	maxRowBytes = 256 << 10
	maxSeconds  = 1e12
	maxAmount   = 1<<31 - 1
)

// minLifetime is one step of the public traces, in which a lifetime of 0 means
// "gone within the step".
const minLifetime = 300

// Forever is the Lifetime of an instance that never leaves.
const Forever = -1

// Trace is a file's requests, in order of arrival.
type Trace struct {
	Name     string
	Requests []Request
	Warnings []string
}

// Request asks for one instance.
type Request struct {
	// Line is where the file has it.
	Line int
	// Arrival and Lifetime are in seconds.
	Arrival, Lifetime int64
	Batch             int64
	Size
	// Volume is nil for an instance without one.
	Volume *Volume
}

// Size is what an instance takes of its host.
type Size struct{ VCPUs, MemoryMB, DiskGB int64 }

// Volume is one that the inventory lists under ID, or else a new one, which is
// deleted with its instance.
type Volume struct {
	ID       string
	SizeGB   int64
	Type     string
	Locality hoststate.Locality
}

// KeepEvery keeps only the batches whose numbers are offset more than a multiple of n.
func (t *Trace) KeepEvery(n, offset int64) {
	t.Requests = slices.DeleteFunc(t.Requests, func(r Request) bool { return r.Batch%n != offset })
}
