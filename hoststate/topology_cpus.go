package hoststate

import "math/bits"

// CPUSet is a set of a host's CPUs, as a bit for each. It never changes once made.
type CPUSet []uint64

// With returns a set that also has these CPUs. It leaves out those below 0 or above MaxCPU.
func (s CPUSet) With(cpus ...int) CPUSet {
	s = append(CPUSet(nil), s...)
	for _, cpu := range cpus {
		if cpu < 0 || cpu > MaxCPU {
			continue
		}
		for len(s) <= cpu/64 {
			s = append(s, 0)
		}
		s[cpu/64] |= 1 << (cpu % 64)
	}
	return s
}

// Has reports whether the CPU is in the set.
func (s CPUSet) Has(cpu int) bool {
	word := uint(cpu) / 64
	return word < uint(len(s)) && s[word]>>(uint(cpu)%64)&1 != 0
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
