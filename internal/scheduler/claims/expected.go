package claims

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// OwnRequestID is a global request id that a provisional claim shares with no other.
func OwnRequestID(provisional string) string { return "req-" + provisional }

// Expectation is one of the volumes that a boot expects.
type Expectation struct {
	Boot *Claim
	nth  int
	// guessed says that a boot on another host may be the right one.
	guessed bool
}

func (e Expectation) volume() *decide.ExpectedVolume { return &e.Boot.Expects[e.nth] }

func (e Expectation) isHold(hold decide.PoolHold) bool { return hold.Volume == e.volume().Volume }

func (e Expectation) pool() string {
	if at := slices.IndexFunc(e.Boot.Pools, e.isHold); at >= 0 {
		return e.Boot.Pools[at].Pool
	}
	return ""
}

func (e Expectation) open() bool { return e.volume().VolumeID == "" }

// Expecting returns the boot that a new volume is for, or nil. It finds one that has
// had such a volume already, since that may have been a look-alike.
func (tx *Tx) Expecting(req *pools.Request) *Expectation {
	var found []Expectation
	for _, e := range tx.byRequest[req.GlobalRequestID] {
		for nth, v := range e.Expects {
			if req.Operation == pools.Create && e.ProjectID == req.ProjectID && !e.gone &&
				v.SizeGB == req.SizeGB && strings.EqualFold(v.SourceID, req.SourceID) {
				found = append(found, Expectation{Boot: e.Claim, nth: nth})
			}
		}
	}
	if found == nil {
		return nil
	}
	prefer := func(better func(Expectation) bool) {
		if slices.ContainsFunc(found, better) {
			found = slices.DeleteFunc(found, func(e Expectation) bool { return !better(e) })
		}
	}
	// Nova names a blank volume after its server, and asks for every volume from the server's host.
	prefer(func(e Expectation) bool { return strings.HasPrefix(req.Name, e.Boot.InstanceID) })
	prefer(func(e Expectation) bool { return e.volume().TypeID == req.TypeID })
	anyOpen := slices.ContainsFunc(found, Expectation.open)
	prefer(func(e Expectation) bool { return tx.isAt(e.Boot, req.RemoteAddress) })
	prefer(Expectation.open)
	first := slices.MinFunc(found, func(a, b Expectation) int {
		return cmp.Or(a.Boot.CreatedAt.Compare(b.Boot.CreatedAt), cmp.Compare(a.Boot.InstanceID, b.Boot.InstanceID))
	})
	// An address that leads only to boots which have their volumes may be that of a proxy.
	first.guessed = anyOpen && !first.open() ||
		slices.ContainsFunc(found, func(e Expectation) bool { return e.Boot.Host != first.Boot.Host })
	return &first
}

// isAt reports whether an instance's host has an IP address.
func (tx *Tx) isAt(boot *Claim, address string) bool {
	h := tx.editor.Host(boot.Host)
	if reported := tx.editor.ReportedOn(boot.InstanceID); len(reported) > 0 {
		h = tx.editor.At(reported[0])
	}
	return h != nil && address != "" && h.HostIP == address
}

// BeginVolume frees the room that a boot holds for a volume, and returns what the boot asks of its pool.
// [Tx.FinishVolume] must follow.
func (tx *Tx) BeginVolume(e *Expectation) pools.Locality {
	locality := pools.Locality{Server: e.Boot.InstanceID}
	if mode := e.volume().Locality; mode != hoststate.LocalityDisabled {
		locality.Host, locality.Pool = e.Boot.Host, e.pool()
		locality.Strict, locality.Guessed = mode == hoststate.StrictLocal, e.guessed
		if decide.Spreads(tx.editor.Group(e.Boot.GroupID)) {
			locality.GroupDisks = tx.groupDisks(e.Boot.GroupID, e.Boot.InstanceID)
		}
	}
	next := e.Boot.revised()
	next.Pools, next.ExpiresAt = slices.DeleteFunc(next.Pools, e.isHold), tx.expiry()
	e.Boot = next
	tx.Put(next)
	return locality
}

// FinishVolume records which volume a boot has got, and the host of its pool.
func (tx *Tx) FinishVolume(e *Expectation, volumeID, host string) {
	next := e.Boot.revised()
	next.Expects = slices.Clone(next.Expects)
	next.Expects[e.nth].VolumeID, next.Expects[e.nth].Host = volumeID, host
	tx.Put(next)
}

// groupDisks names the hosts that hold volumes of a group's members, other than one.
func (tx *Tx) groupDisks(groupID, except string) (hosts []string) {
	for _, e := range tx.byGroup[groupID] {
		if e.InstanceID == except {
			continue
		}
		if len(e.Pools) > 0 || e.Expects == nil && e.Local != nil && *e.Local {
			hosts = append(hosts, e.Host)
		}
		for _, v := range e.Expects {
			if v.Host != "" {
				hosts = append(hosts, v.Host)
			}
		}
	}
	if group := tx.editor.Group(groupID); group != nil && tx.dataHosts != nil {
		for _, member := range group.Members {
			if member != except {
				hosts = append(hosts, tx.dataHosts(member)...)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
