package hoststate

import "sync"

// maxPoolMeasures bounds the keys that a snapshot remembers.
const maxPoolMeasures = 32

// poolMeasures is the cache of [Snapshot.KeepByPools]. Readers fill it under its
// lock. The Editor, which has exclusive access, drops a host when that changes.
type poolMeasures struct {
	mu    sync.Mutex
	byKey map[string]*poolMeasure
	// hostOf has the index of the host for each pool that has been measured.
	hostOf map[*Pool]int
}

type poolMeasure struct {
	// values is by Host.Index, and valid for the hosts in known.
	values []float64
	known  Set
}

// KeepByPools removes from set the hosts whose measure is below least. measure must read nothing but a host's
// pools and zones, and never return NaN. Its results are remembered under key until the host or its pools change.
func (s *Snapshot) KeepByPools(set *Set, key string, measure func(*Host) float64, least float64) {
	cache := &s.poolMeasures
	cache.mu.Lock()
	defer cache.mu.Unlock()
	m := cache.measure(key)
	m.values = append(m.values, make([]float64, len(s.columns[0].values)-len(m.values))...)
	var unknown Set
	unknown.CopyFrom(set)
	unknown.Subtract(&m.known)
	for index := range unknown.All() {
		m.values[index] = measure(&s.hosts[index])
		m.known.Add(index)
		for _, pool := range s.hosts[index].Pools {
			cache.hostOf[pool] = index
		}
	}
	set.KeepAtLeast(m.values, least)
}

func (c *poolMeasures) measure(key string) *poolMeasure {
	if c.byKey[key] == nil {
		if c.byKey == nil || len(c.byKey) == maxPoolMeasures {
			c.byKey, c.hostOf = map[string]*poolMeasure{}, map[*Pool]int{}
		}
		c.byKey[key] = &poolMeasure{}
	}
	return c.byKey[key]
}

func (c *poolMeasures) forget(h *Host) {
	for _, m := range c.byKey {
		m.known.Remove(h.Index)
	}
	for _, pool := range h.Pools {
		delete(c.hostOf, pool)
	}
}

// SetHeld is the way to change a pool's HeldGB and HeldDataGB, so that [Snapshot.KeepByPools] learns of it.
func (e *Editor) SetHeld(pool *Pool, gb, dataGB float64) {
	pool.HeldGB, pool.HeldDataGB = gb, dataGB
	if index, measured := e.poolMeasures.hostOf[pool]; measured {
		e.poolMeasures.forget(&e.hosts[index])
	}
}
