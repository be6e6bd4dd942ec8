package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// Warning is worded twice, as an [Error] is.
type Warning struct{ Message, Public string }

// WarningOn fills the last verb of a format with some hosts' names, and for tenants with none.
func WarningOn(hosts []string, format string, args ...any) Warning {
	word := func(where string) string { return fmt.Sprintf(format, append(slices.Clip(args), where)...) }
	return Warning{Message: word(strings.Join(hosts, " and ")), Public: word("a host")}
}

// VolumeDown is the warning for a volume whose every copy is on a host that is down.
func VolumeDown(id string, hosts []string) Warning {
	return WarningOn(hosts, "volume %s is only on %s, which is down: no server can read it, or boot from it, "+
		"until that host is back", id)
}

// RootDiskDown is the warning for evacuating a server that does not boot from a volume.
func RootDiskDown(host string) Warning {
	return WarningOn([]string{host}, "the server's root disk is on %s, which is down: unless Nova's instance storage "+
		"is shared, an evacuation builds it anew from the image, without its data")
}

const resizeAdvice = "a resize can stay there only if Nova has allow_resize_to_same_host"

// describeHolders says why the hosts of a strict volume were out of the question, if they were.
func (p *pass) describeHolders(w *wording) {
	for _, v := range p.storage.volumes {
		if !v.strict() || v.holders == nil {
			continue
		}
		var why string
		switch {
		case p.all(v.holders, isDown):
			why = "which is down"
		case p.all(v.holders, func(h *hoststate.Host) bool { return !h.Up || !h.Enabled }):
			why = "which is disabled"
		case !p.behindShim() || slices.ContainsFunc(v.holders, p.candidates.Has):
			continue
		case slices.ContainsFunc(v.holders, p.runsOn):
			why = "which Nova did not offer since the server is there now; " + resizeAdvice
		default:
			why = "which Nova did not offer"
		}
		note := WarningOn(p.names(v.holders), "; volume %s is on %s, "+why, v.Volume.Existing.ID)
		w.addEach(note.Message, note.Public)
		return
	}
}

// dataWarnings says which data an instance is cut off from on the chosen host.
func (p *pass) dataWarnings(chosen *hoststate.Host) (warnings []string) {
	for _, v := range p.storage.volumes {
		switch {
		case v.holders == nil || v.on(chosen):
		case p.all(v.holders, isDown):
			warnings = append(warnings, VolumeDown(v.Volume.Existing.ID, p.names(v.holders)).Message)
		case p.behindShim() && v.bestEffort() && slices.ContainsFunc(v.holders, p.runsOn):
			left := fmt.Sprintf("the server leaves volume %s behind on %s",
				v.Volume.Existing.ID, strings.Join(p.names(v.holders), " and "))
			if !slices.ContainsFunc(v.holders, p.candidates.Has) {
				left += ", which Nova did not offer; " + resizeAdvice
			}
			warnings = append(warnings, left)
		}
	}
	if p.forNova() && p.req.Move && !p.req.BootFromVolume {
		if from := p.snapshot.ReportedOn(p.req.InstanceID); len(from) > 0 && p.all(from, isDown) {
			warnings = append(warnings, RootDiskDown(p.snapshot.At(from[0]).Name).Message)
		}
	}
	return warnings
}

func isDown(h *hoststate.Host) bool { return !h.Up }

func (p *pass) all(indexes []int, is func(*hoststate.Host) bool) bool {
	return !slices.ContainsFunc(indexes, func(index int) bool { return !is(p.snapshot.At(index)) })
}

func (p *pass) names(indexes []int) (names []string) {
	for _, index := range indexes {
		names = append(names, p.snapshot.At(index).Name)
	}
	return names
}
