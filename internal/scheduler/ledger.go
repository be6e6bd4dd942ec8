package scheduler

import (
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
)

// ledger holds the claims, and keeps the host state equal to the cloud's report
// plus whatever the claims hold that the report does not show.
type ledger struct {
	// editor is nil until the source has reported.
	editor      *hoststate.Editor
	live        bool
	dataFollows bool
	observedAt  time.Time

	entries map[string]*entry
	// byHost is nil until a source first changes single hosts, which an inventory never does.
	byHost  multimap
	byGroup multimap
	// open counts the claims that hold something.
	open int
}

// entry is a claim and what this replica makes of it.
type entry struct {
	*Claim
	// seen and gone remember what the source said until the claim records it.
	seen, gone bool
	// takenOn and takenIn are what is counted in the editor now.
	takenOn []int
	takenIn []takenSpace
}

type takenSpace struct {
	pool *hoststate.Pool
	hold *PoolHold
}

// multimap finds entries by a name that several may share.
type multimap map[string][]*entry

func (m multimap) add(name string, e *entry) { m[name] = append(m[name], e) }

func (m multimap) remove(name string, e *entry) {
	entries := m[name]
	if at := slices.Index(entries, e); at >= 0 && len(entries) == 1 {
		delete(m, name)
	} else if at >= 0 {
		m[name] = slices.Delete(entries, at, at+1)
	}
}

func newLedger() ledger {
	return ledger{entries: map[string]*entry{}, byGroup: multimap{}}
}

func (l *ledger) get(key string) *Claim {
	if e := l.entries[key]; e != nil {
		return e.Claim
	}
	return nil
}

// swap puts an entry, or nil, under a key, and returns what was there.
func (l *ledger) swap(key string, next *entry) *entry {
	old := l.entries[key]
	if old != nil {
		l.uncount(old)
		l.index(old, multimap.remove, -1)
		delete(l.entries, key)
	}
	if next != nil {
		l.entries[key] = next
		l.index(next, multimap.add, 1)
		l.count(next)
	}
	return old
}

func (l *ledger) index(e *entry, change func(multimap, string, *entry), sign int) {
	if l.byHost != nil {
		for _, host := range e.hosts() {
			change(l.byHost, host, e)
		}
	}
	if e.GroupID != "" {
		change(l.byGroup, e.GroupID, e)
	}
	if e.open() {
		l.open += sign
	}
}

// on returns the entries that hold room on a host.
func (l *ledger) on(host string) []*entry {
	if l.byHost == nil {
		l.byHost = multimap{}
		for _, e := range l.entries {
			for _, name := range e.hosts() {
				l.byHost.add(name, e)
			}
		}
	}
	return l.byHost[host]
}

func (l *ledger) usage(e *entry) hoststate.Usage {
	usage := hoststate.Usage{InstanceID: e.InstanceID, Resources: e.Resources, ImageProperties: e.ImageProperties}
	if l.live { // On an inventory nothing is ever being built.
		usage.IOOps = 1
	}
	return usage
}

func (l *ledger) count(e *entry) {
	if l.editor == nil {
		return
	}
	if e.seen = e.seen || l.shows(e.Claim); !e.seen && !e.gone && !l.postdates(e.SettledAt) {
		for _, name := range e.hosts() {
			if h := l.editor.Host(name); h != nil {
				l.editor.Take(h, l.usage(e))
				e.takenOn = append(e.takenOn, h.Index)
			}
		}
	}
	for i := range e.Pools {
		hold := &e.Pools[i]
		if pool := l.editor.Pool(hold.Pool); pool != nil && l.holdCounts(e, hold) {
			pool.HeldGB += hold.SizeGB
			pool.HeldDataGB += hold.DataGB
			e.takenIn = append(e.takenIn, takenSpace{pool, hold})
		}
	}
}

func (l *ledger) uncount(e *entry) {
	for _, index := range e.takenOn {
		l.editor.Return(l.editor.At(index), l.usage(e))
	}
	for _, taken := range e.takenIn {
		taken.pool.HeldGB -= taken.hold.SizeGB
		taken.pool.HeldDataGB -= taken.hold.DataGB
	}
	e.takenOn, e.takenIn = nil, nil
}

// groupHosts counts, by host, a group's members other than one instance.
func (l *ledger) groupHosts(group *hoststate.Group, except string) map[int]int {
	if group == nil {
		return nil
	}
	members := slices.Clone(group.Members)
	if current := l.editor.Group(group.ID); current != nil && current != group {
		members = append(members, current.Members...)
	}
	for _, e := range l.byGroup[group.ID] {
		members = append(members, e.InstanceID)
	}
	slices.Sort(members)
	counts := map[int]int{}
	var hosts []int
	for _, id := range slices.Compact(members) {
		if id == except {
			continue
		}
		hosts = l.editor.HostsOf(hosts[:0], id)
		for _, index := range hosts {
			counts[index]++
		}
	}
	return counts
}
