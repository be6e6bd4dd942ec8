package decide

import (
	"math"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/packing"
)

// Offer is the plan for a chooser that adds scores of its own: all the hosts that are
// equally good for the data. Its room can be held only once the choice is seen.
type Offer struct {
	Hosts []string
	// Preference has, for each of Hosts, a number up to 1 for the best.
	Preference []float64
	// Space is the most that the instance will take on whichever is chosen.
	Space packing.Space
	// Contested says that the answer may be better once the earlier offers are settled.
	Contested bool
}

// OpenOffer is an earlier offer whose choice has not been seen, so it may take its room on any of its hosts.
type OpenOffer struct {
	Space    packing.Space
	Includes func(host string) bool
}

// What makes one of the offered hosts better than another, before any weight. The bits
// below these count how near it is to the data.
const (
	hasAdvisedRoom = 1 << (iota + 8)
	holdsAdvisedData
)

// offer leaves out the hosts whose room an open offer may take.
func (p *pass) offer() *Offer {
	s := &p.storage
	offer := &Offer{Hosts: make([]string, 0, len(p.indexes)), Space: s.spaceOnAny(&p.left)}
	var open packing.Space
	for _, earlier := range p.ask.OpenOffers {
		open = open.Plus(earlier.Space)
	}
	hasRoom := func(h *hoststate.Host, needs []*packing.Need) bool {
		if open.GB == 0 || packing.FitsBeside(h, needs, open) {
			return true
		}
		mayCome := p.openSpaceOn(h.Name)
		fits := mayCome.GB == 0 || packing.FitsBeside(h, needs, mayCome)
		offer.Contested = offer.Contested || !fits
		return fits
	}
	advised, near := slices.ContainsFunc(s.volumes, plannedVolume.advisory), s.domainsOfData()
	levels, weights := make([]int, 0, len(p.indexes)), make([]float64, 0, len(p.indexes))
	for i, index := range p.indexes {
		h := p.snapshot.At(int(index))
		if open.GB > 0 && !hasRoom(h, s.needsOn(h, s.tier)) {
			continue
		}
		level := nearness(h, near)
		if advised {
			if needs := s.needsOn(h, advisedVolumes); packing.Fits(h, needs) && hasRoom(h, needs) {
				level |= hasAdvisedRoom
			}
			if slices.ContainsFunc(s.volumes, func(v plannedVolume) bool { return v.advisory() && v.on(h) }) {
				level |= holdsAdvisedData
			}
		}
		offer.Hosts, levels, weights = append(offer.Hosts, h.Name), append(levels, level), append(weights, p.weights[i])
	}
	offer.Preference = preferences(levels, weights, p.contrast())
	return offer
}

func (p *pass) openSpaceOn(host string) (space packing.Space) {
	for _, earlier := range p.ask.OpenOffers {
		if earlier.Includes(host) {
			space = space.Plus(earlier.Space)
		}
	}
	return space
}

// spaceOnAny adds up the volumes that want room on at least one of the hosts.
func (s *storagePlan) spaceOnAny(hosts *hoststate.Set) (space packing.Space) {
	for i := range s.volumes {
		for index := range hosts.All() {
			if v := &s.volumes[i]; v.wants(s.snapshot.At(index)) {
				space = space.Plus(v.Space())
				break
			}
		}
	}
	return space
}

// domainsOfData lists the domains of each host that is known to hold a volume.
func (s *storagePlan) domainsOfData() (domains [][]string) {
	for _, v := range s.volumes {
		for _, index := range v.holders {
			if h := s.snapshot.At(index); h.Domains != nil && v.bestEffort() && !v.advisory() {
				domains = append(domains, h.Domains)
			}
		}
	}
	return domains
}

// nearness is 0 for a host that shares no domain with the data, 1 if it shares the widest, and so on.
func nearness(h *hoststate.Host, data [][]string) int {
	for i, name := range h.Domains {
		for _, domains := range data {
			if name != "" && i < len(domains) && domains[i] == name {
				return len(h.Domains) - i
			}
		}
	}
	return 0
}

// contrast says how much the best host's scores really exceed the worst's, from 0 to 1.
// Weights do not tell: they may stretch the smallest difference over their whole range.
func (p *pass) contrast() (largest float64) {
	for i := range p.terms {
		t := &p.terms[i]
		if t.unranked {
			return 1
		} else if t.span == 0 {
			continue
		}
		low, high := t.low+t.span, t.low+t.span
		for _, index := range p.indexes {
			low = min(low, t.scores[index])
		}
		if low < high {
			largest = max(largest, (high-low)/max(math.Abs(low), math.Abs(high)))
		}
	}
	return min(largest, 1)
}

// preferences gives each level a band of its own, with gaps between, and orders by weight
// within it. It reuses weights.
func preferences(levels []int, weights []float64, contrast float64) []float64 {
	var distinct []int
	worst, best := math.Inf(1), math.Inf(-1)
	for i, level := range levels {
		if !slices.Contains(distinct, level) {
			distinct = append(distinct, level)
		}
		worst, best = min(worst, weights[i]), max(best, weights[i])
	}
	slices.Sort(distinct)
	for i, level := range levels {
		within := 1.0
		if best > worst {
			within -= contrast * (best - weights[i]) / (best - worst)
		}
		weights[i] = (float64(2*slices.Index(distinct, level)) + within) / float64(2*len(distinct)-1)
	}
	return weights
}
