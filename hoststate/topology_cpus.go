package hoststate

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// CPUSet is a set of a host's CPUs, as a bit for each. It never changes once made.
type CPUSet []uint64

// With returns a set that also has these CPUs. It leaves out those below 0 or above MaxCPU.
func (s CPUSet) With(cpus ...int) CPUSet {
	s = append(CPUSet(nil), s...)
	for _, cpu := range cpus {
		if cpu >= 0 && cpu <= MaxCPU {
			s.add(cpu)
		}
	}
	return s
}

// add is for a set that is still being made.
func (s *CPUSet) add(cpu int) {
	for len(*s) <= cpu/64 {
		*s = append(*s, 0)
	}
	(*s)[cpu/64] |= 1 << (cpu % 64)
}

// Has reports whether the CPU is in the set.
func (s CPUSet) Has(cpu int) bool { return s.bit(cpu) != 0 }

// bit is Has as a number, which can be added up without a branch.
func (s CPUSet) bit(cpu int) int {
	if word := uint(cpu) / 64; word < uint(len(s)) {
		return int(s[word] >> (uint(cpu) % 64) & 1)
	}
	return 0
}

// Among counts those of some CPUs that are in the set.
func (s CPUSet) Among(cpus []int) (count int) {
	for _, cpu := range cpus {
		count += s.bit(cpu)
	}
	return count
}

// Len counts the CPUs.
func (s CPUSet) Len() int { return s.lenWithout(nil) }

func (s CPUSet) lenWithout(other CPUSet) (count int) {
	for i, word := range s {
		if i < len(other) {
			word &^= other[i]
		}
		count += bits.OnesCount64(word)
	}
	return count
}

// List returns the CPUs in order.
func (s CPUSet) List() (cpus []int) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			cpus = append(cpus, i*64+bits.TrailingZeros64(word))
		}
	}
	return cpus
}

// ParseCPUSet reads a list such as "0-7,^3,12", in which ^ takes CPUs out again.
func ParseCPUSet(text string) (CPUSet, error) {
	var in, out [MaxCPU/64 + 1]uint64
	for rule := range strings.SplitSeq(text, ",") {
		if rule = strings.TrimSpace(rule); rule == "" {
			continue
		}
		into := &in
		span, excluded := strings.CutPrefix(rule, "^")
		if excluded {
			into = &out
		}
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || first > last || last > MaxCPU {
			return nil, fmt.Errorf("%.40q is not a CPU or a range of CPUs from 0 to %d", rule, MaxCPU)
		}
		for ; first <= last; first = first&^63 + 64 {
			into[first/64] |= (1<<(min(last, first|63)-first+1) - 1) << (first % 64)
		}
	}
	var set CPUSet
	for i := range in {
		if word := in[i] &^ out[i]; word != 0 {
			set = append(append(set, make(CPUSet, i-len(set))...), word)
		}
	}
	return set, nil
}

// String writes the set as [ParseCPUSet] reads it.
func (s CPUSet) String() string {
	var spans []string
	for _, cpu := range s.List() {
		if !s.Has(cpu - 1) {
			spans = append(spans, strconv.Itoa(cpu))
		} else if !s.Has(cpu + 1) {
			spans[len(spans)-1] += "-" + strconv.Itoa(cpu)
		}
	}
	return strings.Join(spans, ",")
}
