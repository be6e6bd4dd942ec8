package rollout

import (
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/volumestate"
	"github.com/berth/berth/internal/support/texts"
)

func holdersOf(s *hoststate.Snapshot, v *hoststate.Volume) []string {
	_, holders := volumestate.Of(s, v, "")
	return holders
}

// copyElsewhere reports whether a volume has a copy that is on no compute host.
func copyElsewhere(s *hoststate.Snapshot, v *hoststate.Volume) bool {
	return v.Host != "" && s.Locate(v.Host, v.Cluster).Host == nil ||
		slices.ContainsFunc(v.Replicas, func(pool string) bool { return s.Locate(pool, "").Host == nil })
}

// onlyOn reports whether a volume has a copy on a machine, and no healthy one off it.
func onlyOn(s *hoststate.Snapshot, v *Volume, machine []string, healthy func(host string) bool) bool {
	if v.On != "" {
		return slices.Contains(machine, v.On)
	}
	holders := holdersOf(s, &v.Volume)
	spare := slices.ContainsFunc(holders, func(host string) bool {
		return !slices.Contains(machine, host) && healthy(host)
	})
	return common(holders, machine) != nil && !spare && !copyElsewhere(s, &v.Volume)
}

// homesOf lists the hosts that hold any of a server's data.
func homesOf(s *hoststate.Snapshot, server *Server) (hosts []string) {
	for i := range server.Volumes {
		hosts = append(hosts, holdersOf(s, &server.Volumes[i])...)
	}
	return texts.Set(hosts)
}

// awayFrom returns the volumes of a server that are on compute hosts other than one.
func awayFrom(s *hoststate.Snapshot, server *Server, host string) (away []hoststate.Volume, gb float64) {
	for _, v := range server.Volumes {
		if state, _ := volumestate.Of(s, &v, host); state == volumestate.Away {
			away, gb = append(away, v), gb+v.SizeGB
		}
	}
	return away, gb
}

// LeftBehind returns a volume that has a copy on the server's host and none on another, or nil.
func (s *Server) LeftBehind(cloud *hoststate.Snapshot, to string) *hoststate.Volume {
	for i := range s.Volumes {
		state, holders := volumestate.Of(cloud, &s.Volumes[i], s.Host)
		if state == volumestate.Local && !slices.Contains(holders, to) {
			return &s.Volumes[i]
		}
	}
	return nil
}

// AwayGB is how much of the server's data would be on other hosts, if it were on one.
func (s *Server) AwayGB(cloud *hoststate.Snapshot, host string) float64 {
	_, gb := awayFrom(cloud, s, host)
	return gb
}
