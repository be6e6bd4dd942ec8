package rollout

import (
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

func holdersOf(s *hoststate.Snapshot, v *hoststate.Volume) (hosts []string) {
	for _, index := range s.Holders(v) {
		hosts = append(hosts, s.At(index).Name)
	}
	return hosts
}

// copyElsewhere reports whether a volume has a copy that is on no compute host.
func copyElsewhere(s *hoststate.Snapshot, v *hoststate.Volume) bool {
	return v.Host != "" && s.Locate(v.Host, v.Cluster).Host == nil ||
		slices.ContainsFunc(v.Replicas, func(pool string) bool { return s.Locate(pool, "").Host == nil })
}

// soleCopies returns the volumes in use that have no healthy copy off a machine.
func soleCopies(s *hoststate.Snapshot, volumes []hoststate.Volume, machine []string, healthy func(host string) bool) (sole []hoststate.Volume) {
	for _, v := range volumes {
		if len(v.AttachedTo) == 0 {
			continue
		}
		holders := holdersOf(s, &v)
		spare := slices.ContainsFunc(holders, func(host string) bool { return !slices.Contains(machine, host) && healthy(host) })
		if common(holders, machine) != nil && !spare && !copyElsewhere(s, &v) {
			sole = append(sole, v)
		}
	}
	return sole
}

// homesOf lists the hosts that hold any of a server's data.
func homesOf(s *hoststate.Snapshot, server *Server) (hosts []string) {
	for i := range server.Volumes {
		hosts = append(hosts, holdersOf(s, &server.Volumes[i])...)
	}
	return sortedSet(hosts)
}

// awayFrom returns the volumes of a server that are on compute hosts other than one.
func awayFrom(s *hoststate.Snapshot, server *Server, host string) (away []hoststate.Volume, gb float64) {
	for _, v := range server.Volumes {
		if holders := holdersOf(s, &v); holders != nil && !slices.Contains(holders, host) {
			away, gb = append(away, v), gb+v.SizeGB
		}
	}
	return away, gb
}

// splitList reads a value of aggregate metadata.
func splitList(text string) (values []string) {
	for value := range strings.SplitSeq(text, ",") {
		if value = strings.TrimSpace(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}
