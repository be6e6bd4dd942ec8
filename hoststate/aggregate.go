package hoststate

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Aggregate is a named set of hosts with metadata.
type Aggregate struct {
	// ID is the UUID that Nova and Placement share, if known.
	ID       string
	Name     string
	Hosts    []string
	Metadata map[string]string
}

// Membership is what a host gets from the aggregates it is in.
type Membership struct {
	Aggregates []*Aggregate
	// Metadata merges that of all the aggregates, with values split at commas.
	Metadata map[string][]string
	// Zones holds the host's availability zone, or the default one. It has
	// several only where aggregates disagree.
	Zones []string
}

func newMembership(aggregates []*Aggregate, defaultZone string) *Membership {
	m := &Membership{Aggregates: aggregates, Metadata: map[string][]string{}}
	for _, aggregate := range aggregates {
		for key, list := range aggregate.Metadata {
			for value := range strings.SplitSeq(list, ",") {
				if value = strings.TrimSpace(value); !slices.Contains(m.Metadata[key], value) {
					m.Metadata[key] = append(m.Metadata[key], value)
				}
			}
		}
	}
	if m.Zones = m.Metadata["availability_zone"]; m.Zones == nil {
		m.Zones = []string{defaultZone}
	}
	return m
}

// maxOverride keeps a sum of weights finite.
const maxOverride = 1e100

// Override returns the smallest number that the aggregates give for a metadata
// key. As in Nova, one value that is not a number voids them all.
func (m *Membership) Override(key string) (float64, bool) {
	least := math.Inf(1)
	for _, aggregate := range m.Aggregates {
		text, set := aggregate.Metadata[key]
		if !set {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return 0, false
		}
		least = min(least, max(-maxOverride, min(value, maxOverride)))
	}
	return least, !math.IsInf(least, 1)
}

// The kinds of failure domain that are no key of an aggregate's metadata.
const (
	DomainHost = "host"
	DomainZone = "zone"
)

// FailureDomains names the failure domains of one kind that the host is in: itself, its zone, or
// its aggregates' values for a metadata key, such as rack.
func (h *Host) FailureDomains(kind string) []string {
	switch kind {
	case DomainHost:
		return []string{h.ServiceHost()}
	case DomainZone:
		return h.Zones
	}
	return h.Metadata[kind]
}
