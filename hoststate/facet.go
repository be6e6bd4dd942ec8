package hoststate

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"
)

// Facet is a part of a host that seldom changes and that many hosts share. A
// test that reads one facet alone needs to run only once for each distinct value.
type Facet int

// The facets.
const (
	// FacetStatus covers Enabled and Up.
	FacetStatus Facet = iota
	// FacetAggregates covers Membership.
	FacetAggregates
	// FacetTraits covers Traits.
	FacetTraits
	// FacetHypervisor covers HypervisorType, HypervisorVersion, CPUInfo and
	// SupportedInstances.
	FacetHypervisor
	facetCount
)

// key is equal for two hosts only if the facet is.
func (f Facet) key(h *Host) any {
	switch f {
	case FacetStatus:
		return [2]bool{h.Enabled, h.Up}
	case FacetAggregates:
		return h.Membership
	case FacetTraits:
		return strings.Join(slices.Sorted(slices.Values(h.Traits)), "\x00")
	}
	text, err := json.Marshal([]any{h.HypervisorType, h.HypervisorVersion, h.CPUInfo, h.SupportedInstances})
	if err != nil {
		return fmt.Sprint("host ", h.Name)
	}
	return string(text)
}

// block is the part of a class that falls in one word of a Set.
type block struct {
	word int
	mask uint64
}

// partition divides hosts into classes that agree on a facet.
type partition struct {
	byKey   map[any]int32
	classOf []int32
	// classes lists only non-empty blocks, so all classes together take no
	// more room than the hosts do, however many classes there are.
	classes [][]block
}

func (p *partition) add(index int, key any) {
	class, known := p.byKey[key]
	if !known {
		class = int32(len(p.classes))
		p.byKey[key] = class
		p.classes = append(p.classes, nil)
	}
	if index == len(p.classOf) {
		p.classOf = append(p.classOf, class)
	}
	p.classOf[index] = class
	at, found := p.find(class, index)
	if !found {
		p.classes[class] = slices.Insert(p.classes[class], at, block{word: index >> 6})
	}
	p.classes[class][at].mask |= 1 << (index & 63)
}

func (p *partition) remove(index int) {
	class := p.classOf[index]
	at, _ := p.find(class, index)
	if p.classes[class][at].mask &^= 1 << (index & 63); p.classes[class][at].mask == 0 {
		p.classes[class] = slices.Delete(p.classes[class], at, at+1)
	}
}

func (p *partition) move(index int, key any) {
	if class, known := p.byKey[key]; !known || class != p.classOf[index] {
		p.remove(index)
		p.add(index, key)
	}
}

func (p *partition) find(class int32, index int) (int, bool) {
	return slices.BinarySearchFunc(p.classes[class], index>>6, func(b block, word int) int {
		return cmp.Compare(b.word, word)
	})
}

func firstIndex(class []block) int { return class[0].word<<6 | bits.TrailingZeros64(class[0].mask) }

// Keep removes from set the hosts that fail a test.
func (s *Snapshot) Keep(set *Set, passes func(*Host) bool) {
	for index := range set.All() {
		if !passes(&s.hosts[index]) {
			set.Remove(index)
		}
	}
}

// KeepByFacet is Keep for a test that reads nothing but the facet.
func (s *Snapshot) KeepByFacet(set *Set, facet Facet, passes func(*Host) bool) {
	classes := s.facets[facet].classes
	if set.Len() <= len(classes) {
		s.Keep(set, passes)
		return
	}
	for _, class := range classes {
		if len(class) == 0 || passes(&s.hosts[firstIndex(class)]) {
			continue
		}
		for _, b := range class {
			if b.word < len(set.words) {
				set.words[b.word] &^= b.mask
			}
		}
	}
}

// Overrides returns Membership.Override for all hosts at once, with fallback
// where it has no answer: a host's number is values[classOf[Host.Index]]. Both
// are nil if every host has the fallback.
func (s *Snapshot) Overrides(key string, fallback float64) (values []float64, classOf []int32) {
	type question struct {
		key      string
		fallback float64
	}
	if len(s.aggregates) == 0 {
		return nil, nil
	}
	aggregates := &s.facets[FacetAggregates]
	known, found := s.overrides.Load(question{key, fallback})
	if values, _ = known.([]float64); !found {
		values = slices.Repeat([]float64{fallback}, len(aggregates.classes))
		for membership, class := range aggregates.byKey {
			if value, set := membership.(*Membership).Override(key); set {
				values[class] = value
			}
		}
		if !slices.ContainsFunc(values, func(v float64) bool { return v != fallback }) {
			values = nil
		}
		s.overrides.Store(question{key, fallback}, values)
	}
	if values == nil {
		return nil, nil
	}
	return values, aggregates.classOf
}
