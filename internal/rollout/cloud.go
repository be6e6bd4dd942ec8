package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Cloud is what a rollout needs beside the host state. It is also a
// [ServerMover] or an [Evictor], and may be a [VolumeMover]. Every change may be
// asked for again after a restart. An error that is no [Refusal] is retried.
type Cloud interface {
	// SetEnabled opens or closes a host for new servers.
	SetEnabled(ctx context.Context, host string, enabled bool) error
	// Heartbeat changes each time a live cloud hears from the host.
	Heartbeat(ctx context.Context, host string) (string, error)
	// Servers lists those on a host, or for "" all.
	Servers(ctx context.Context, host string) ([]Server, error)
	// Volumes lists at least those that servers use, with AttachedTo.
	Volumes(ctx context.Context) ([]hoststate.Volume, error)
	// Redundancy is called at every poll while a host waits.
	Redundancy(ctx context.Context, quorumLabels []string) (Redundancy, error)
}

// ServerMover moves servers to the hosts that Berth chooses.
type ServerMover interface {
	// Server wraps [hoststate.ErrNotFound] for one that has been deleted.
	Server(ctx context.Context, id string) (Server, error)
	// MoveServer returns once the server is at rest on the host that it returns: the
	// move's own, unless that is unpinned.
	MoveServer(ctx context.Context, move Move) (host string, _ error)
}

// VolumeMover moves volumes between pools.
type VolumeMover interface {
	// MoveVolume returns once the volume is at rest on the pool, and its server uses it there.
	MoveVolume(ctx context.Context, id, pool, serverID string) error
}

// Evictor asks a server to leave, and lets the cloud place its successor.
type Evictor interface {
	Evict(ctx context.Context, server Server) error
}

// Server is a server or a pod.
type Server struct {
	ID, Host string
	// UID tells a pod from a successor of the same name.
	UID string
	// Request has the flavor, image, project and hints; the rest is filled in.
	Request hoststate.Request
	Volumes []hoststate.Volume
	// Unseen lists what bears on its host, and the cloud does not show.
	Unseen []scheduler.Delegation
	// Stuck says why it cannot move, and Busy why not just now.
	Stuck, Busy string
}

// copyGB is what moving the server alone copies: its memory and local disks.
func (s *Server) copyGB() float64 {
	flavor := s.Request.Flavor
	gb := float64(flavor.MemoryMB+flavor.SwapMB)/1024 + float64(flavor.EphemeralGB)
	if !s.Request.BootFromVolume {
		gb += float64(flavor.RootGB)
	}
	return gb
}

// Redundancy is the quorum groups and replicated volumes that the cloud knows of, beside those in aggregates.
type Redundancy struct {
	Groups []Group
	// Replicated lists the volumes that may have several copies.
	Replicated []hoststate.Volume
}

// Group is a quorum group.
type Group struct {
	Name    string
	Members []string
	// NotReady lists the pods of the group that are not ready.
	NotReady []Pod
}

// Pod is a pod and its node, if it has one.
type Pod struct{ Name, Host string }

// Refusal is a failure that trying again will not mend.
type Refusal string //nolint:errname // It reads as a reason.

func (r Refusal) Error() string { return string(r) }

// Refusef returns a [Refusal].
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func refused(err error) bool {
	_, is := errors.AsType[Refusal](err)
	return is
}
