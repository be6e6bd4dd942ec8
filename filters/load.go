package filters

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

// newIOOps keeps the hosts with fewer builds and moves in progress than a
// limit. key names the aggregate metadata that overrides it, or is empty.
func newIOOps(key string) func(Options) (Filter, error) {
	return func(options Options) (Filter, error) {
		return loadCheck{
			facts: facts{hoststate.FactIOOps}, column: hoststate.NumIOOps, unit: "I/O operations",
			limit: float64(options.MaxIOOpsPerHost), key: key,
		}.filter(), nil
	}
}

// newNumInstances does the same for the number of instances.
func newNumInstances(key string) func(Options) (Filter, error) {
	return func(options Options) (Filter, error) {
		return loadCheck{
			column: hoststate.NumInstances, unit: "instances",
			limit: float64(options.MaxInstancesPerHost), key: key,
		}.filter(), nil
	}
}

type loadCheck struct {
	facts
	column hoststate.Column
	unit   string
	limit  float64
	key    string
}

func (c loadCheck) filter() Filter {
	return func(context.Context, *hoststate.Request) (Check, error) { return &c, nil }
}

// limitOf returns the least of the aggregates' limits. As in Nova, one that is
// not a whole number voids them all.
func (c *loadCheck) limitOf(h *hoststate.Host) float64 {
	if c.key == "" || h.Metadata[c.key] == nil {
		return c.limit
	}
	least := math.MaxInt
	for _, aggregate := range h.Aggregates {
		if text, set := aggregate.Metadata[c.key]; set {
			limit, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				return c.limit
			}
			least = min(least, limit)
		}
	}
	return float64(least)
}

func (c *loadCheck) Passes(h *hoststate.Host) bool { return c.column.Of(h) < c.limitOf(h) }

func (c *loadCheck) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	load := s.Column(c.column)
	overrides, classOf := s.Overrides(c.key, c.limit)
	if c.key == "" || overrides == nil {
		set.KeepBelow(load, c.limit)
		return
	}
	// The snapshot's overrides admit fractions, so only its classes are used.
	limits, known := make([]float64, len(overrides)), make([]bool, len(overrides))
	for index := range set.All() {
		class := classOf[index]
		if !known[class] {
			limits[class], known[class] = c.limitOf(s.At(index)), true
		}
		if load[index] >= limits[class] {
			set.Remove(index)
		}
	}
}

func (c *loadCheck) Reason(h *hoststate.Host) string {
	return fmt.Sprintf("has %.0f %s, and the limit is %.0f", c.column.Of(h), c.unit, c.limitOf(h))
}
