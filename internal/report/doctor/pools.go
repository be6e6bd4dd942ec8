package doctor

import (
	"strings"

	"github.com/berth/berth/hoststate"
)

// Pool is a Cinder pool, and the compute host that it leads to.
type Pool struct {
	Name string `json:"name"`
	// Reach is local, shared, unmapped or ambiguous.
	Reach string `json:"reach"`
	Host  string `json:"host,omitempty"`
	Why   string `json:"why,omitempty"`
}

var reaches = map[hoststate.Reach]string{
	hoststate.ReachLocal: "local", hoststate.ReachShared: "shared", hoststate.ReachUnmatched: "unmapped",
	hoststate.ReachAmbiguous: "ambiguous",
}

func (r *Report) checkPools(snapshot *hoststate.Snapshot) {
	var local, shared int
	for _, pool := range snapshot.Pools() {
		at := snapshot.Locate(pool.Name, "")
		row := Pool{Name: pool.Name, Reach: reaches[at.Reach], Why: at.Why}
		switch at.Reach {
		case hoststate.ReachLocal:
			row.Host = at.Host.Name
			local++
		case hoststate.ReachShared:
			shared++
		case hoststate.ReachUnmatched, hoststate.ReachAmbiguous:
			key, host := guessHost(snapshot, pool.Name)
			r.HostMap[key] = host
		}
		r.Pools = append(r.Pools, row)
	}
	status, unmapped := OK, len(r.Pools)-local-shared
	if unmapped > 0 || len(r.Pools) == 0 {
		status = Warning
	}
	r.note("pools", status, "%d local to a compute host, %d shared, %d unmapped", local, shared, unmapped)
}

// guessHost looks for one host's short name among the words of a pool's name. The
// key is the shortest start of that name that tells the host.
func guessHost(snapshot *hoststate.Snapshot, pool string) (key, host string) {
	service := hoststate.ParseStorageName(pool).Service
	backend, _, _ := strings.Cut(pool, "#")
	for _, key := range []string{service, backend, pool} {
		var found []string
		within := words(key)
		for h := range snapshot.Hosts() {
			if short, _, _ := strings.Cut(h.Name, "."); strings.Contains(within, words(short)) {
				found = append(found, h.Name)
			}
		}
		if len(found) == 1 {
			return key, found[0]
		}
	}
	return service, ""
}

// words puts a space around each word, so that node1 is not found in node12.
func words(name string) string {
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return strings.ContainsRune("-_.:@#/", r)
	}), " ") + " "
}
