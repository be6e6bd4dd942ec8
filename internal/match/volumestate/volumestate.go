// Package volumestate says whether a volume is with its server, for the scheduler, reports and rollouts alike.
package volumestate

import (
	"slices"

	"github.com/berth/berth/hoststate"
)

// State says where a volume is, as seen from the server that uses it.
type State string

// The states. Only Away counts against a server.
const (
	// Local is a volume with a copy on the server's host.
	Local State = "local"
	// Away is a volume whose copies are all on other compute hosts.
	Away State = "away"
	// Shared is a volume on storage that is equally near to all hosts.
	Shared State = "shared"
	// Unmapped is a volume that cannot be traced to a compute host.
	Unmapped State = "unmapped"
)

// Of returns a volume's state as seen from a host, and the compute hosts that hold a copy.
func Of(s *hoststate.Snapshot, v *hoststate.Volume, host string) (state State, holders []string) {
	for _, index := range s.Holders(v) {
		holders = append(holders, s.At(index).Name)
	}
	switch {
	case slices.Contains(holders, host):
		return Local, holders
	case holders != nil:
		return Away, holders
	case v.Host != "" && s.Locate(v.Host, v.Cluster).Reach == hoststate.ReachShared:
		return Shared, nil
	}
	return Unmapped, nil
}
