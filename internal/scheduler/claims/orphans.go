package claims

import (
	"maps"
	"slices"
	"strings"
)

// maxNamesLogged bounds the hosts and pools that one warning names.
const maxNamesLogged = 20

// warnOfOrphans logs whenever more claims are orphaned than before. Only the committer calls it.
func (l *Ledger) warnOfOrphans() {
	l.mu.uncounted.RLock()
	defer l.mu.uncounted.RUnlock()
	s := &l.state
	if l.stale() != nil { // The rest of the hosts may be on their way.
		return
	}
	before := l.orphansLogged
	if l.orphansLogged = s.orphans; s.orphans <= before {
		return
	}
	missing := map[string]bool{}
	for _, e := range s.entries {
		if e.missing != "" {
			missing[e.missing] = true
		}
	}
	names := slices.Sorted(maps.Keys(missing))
	l.options.Logger.Warn("claims are on hosts or pools that the source does not list, and count nowhere; "+
		"if one was renamed, its room can be booked twice",
		"claims", s.orphans, "missing", len(names), "names", strings.Join(names[:min(len(names), maxNamesLogged)], ","))
}
