package hoststate

import (
	"slices"
	"strings"
)

// nameIndex lists hosts under the lower-case first label of each of their names.
type nameIndex map[string][]int

func shortName(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}

func shortNames(h *Host) []string {
	if h.HypervisorHostname == "" {
		return []string{shortName(h.Name)}
	}
	return slices.Compact([]string{shortName(h.Name), shortName(h.HypervisorHostname)})
}

func (x nameIndex) add(h *Host) {
	for _, short := range shortNames(h) {
		x[short] = append(x[short], h.Index)
	}
}

func (x nameIndex) remove(h *Host) {
	for _, short := range shortNames(h) {
		if x[short] = slices.DeleteFunc(x[short], func(i int) bool { return i == h.Index }); len(x[short]) == 0 {
			delete(x, short)
		}
	}
}

// matchHosts returns the hosts that fit a name under the first rule that any
// host fits. More than one is an ambiguity.
func (s *Snapshot) matchHosts(name string) []*Host {
	if h := s.Host(name); h != nil {
		return []*Host{h}
	}
	rules := []func(*Host) bool{
		func(h *Host) bool { return strings.EqualFold(h.Name, name) },
		// A full name that the hypervisor bears is better evidence than a first label.
		func(h *Host) bool {
			return strings.Contains(name, ".") && strings.EqualFold(h.HypervisorHostname, name)
		},
		func(h *Host) bool {
			oneIsShort := !strings.Contains(name, ".") || !strings.Contains(h.Name, ".")
			return oneIsShort && shortName(h.Name) == shortName(name)
		},
		func(h *Host) bool { return strings.EqualFold(h.HypervisorHostname, name) },
	}
	for _, fits := range rules {
		var found []*Host
		for _, index := range s.names[shortName(name)] {
			if fits(&s.hosts[index]) {
				found = append(found, &s.hosts[index])
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}
