package hoststate

import "slices"

// instanceIndex finds an instance's hosts. Nearly every instance has one, so
// the others are kept apart.
type instanceIndex struct {
	first  map[string]int32
	others map[string][]int32
}

func newInstanceIndex(size int) instanceIndex {
	return instanceIndex{first: make(map[string]int32, size), others: map[string][]int32{}}
}

func (x *instanceIndex) add(id string, host int) {
	if _, taken := x.first[id]; taken {
		x.others[id] = append(x.others[id], int32(host))
		return
	}
	x.first[id] = int32(host)
}

func (x *instanceIndex) remove(id string, host int) {
	others := x.others[id]
	at := slices.Index(others, int32(host))
	if at < 0 {
		if x.first[id] != int32(host) {
			return
		}
		if len(others) == 0 {
			delete(x.first, id)
			return
		}
		x.first[id], at = others[0], 0
	}
	if x.others[id] = slices.Delete(others, at, at+1); len(others) == 1 {
		delete(x.others, id)
	}
}

func (x *instanceIndex) find(hosts []int, id string) []int {
	first, found := x.first[id]
	if !found {
		return hosts
	}
	hosts = append(hosts, int(first))
	for _, other := range x.others[id] {
		hosts = append(hosts, int(other))
	}
	return hosts
}
