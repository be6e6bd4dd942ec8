package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Reader tells afresh what is on the hosts.
type Reader interface {
	// Servers lists those on a host, or for "" all, in id order.
	Servers(ctx context.Context, host string) ([]Server, error)
	// Server wraps [hoststate.ErrNotFound] for one that has been deleted.
	Server(ctx context.Context, id string) (Server, error)
	// Volumes lists at least those that have a copy on a host, with AttachedTo.
	Volumes(ctx context.Context, host string) ([]Volume, error)
}

// Cloud is what a rollout needs beside the host state. It is also a [ServerMover] or
// an [Evictor], and may be a [VolumeMover], a [Stopper] and a [BulkReader]. Every change
// may be asked for again after a restart. An error that is no [Refusal] is retried.
type Cloud interface {
	Reader
	// Services lists the one that runs a host's servers, and then those that serve its disks.
	// It is empty for a host that the cloud does not know.
	Services(ctx context.Context, host string) ([]Service, error)
	// SetService gives a service that Services listed its Enabled and Reason. It enables a
	// volume service by its ID alone, and only from Berth's reason or from an attempt that was cut short.
	SetService(ctx context.Context, service Service) error
	// Redundancy is called at every poll while a host waits. A list that it has returned must never change,
	// and returning the same one again spares reading it.
	Redundancy(ctx context.Context, quorumLabels []string) (Redundancy, error)
}

// BulkReader is a cloud that is quicker to read at once than host by host.
type BulkReader interface {
	ReadAll(ctx context.Context) (Reader, error)
}

// ServerMover moves servers to the hosts that Berth chooses.
type ServerMover interface {
	// MoveServer returns once the server is at rest on the host that it returns: the
	// move's own, unless that is unpinned.
	MoveServer(ctx context.Context, move Move) (host string, _ error)
}

// VolumeMover moves volumes between pools.
type VolumeMover interface {
	// VolumeAtRest returns a volume as it is now, or nil while it is being migrated.
	// It wraps [hoststate.ErrNotFound] for one that has been deleted.
	VolumeAtRest(ctx context.Context, id string) (*hoststate.Volume, error)
	// MoveVolume returns once the volume is at rest on the pool, and its server, if it has one, uses it there.
	MoveVolume(ctx context.Context, id, pool, serverID string) error
}

// VolumeReader is a [VolumeMover] whose volumes can follow their servers.
type VolumeReader interface {
	VolumeMover
	// Volume reads one afresh. It wraps [hoststate.ErrNotFound] for one that has been deleted.
	Volume(ctx context.Context, id string) (Volume, error)
}

// Stopper stops and starts servers.
type Stopper interface {
	// SetRunning returns once the server is so, or is in a state that is neither.
	SetRunning(ctx context.Context, id string, running bool) error
}

// Service takes new servers or new volumes for a host while it is enabled.
type Service struct {
	ID, Host string
	// Storage says that it is for volumes.
	Storage bool
	Enabled bool
	// Reason is why it is disabled.
	Reason string
	// Heartbeat changes each time a live cloud hears from it.
	Heartbeat string
}

// Ref names a server or a volume for an operator.
type Ref struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Project string `json:"project,omitempty"`
}

func (r Ref) String() string {
	switch {
	case r.Name != "" && r.Project != "":
		return fmt.Sprintf("%s (%s, project %s)", r.ID, r.Name, r.Project)
	case r.Project != "":
		return fmt.Sprintf("%s (project %s)", r.ID, r.Project)
	case r.Name != "":
		return fmt.Sprintf("%s (%s)", r.ID, r.Name)
	}
	return r.ID
}

// Volume is a volume, and what bears on migrating it.
type Volume struct {
	hoststate.Volume
	Name, Project string
	// On is its host, if the cloud knows that. The host state may not, once the pool's service is disabled.
	On string
	// Stuck says why it cannot be migrated, and Busy why not just now.
	Stuck, Busy string
	// Migrating and MigrationFailed tell of its latest migration.
	Migrating, MigrationFailed bool
	// Longhorn is set by an [Evictor], which lists all volumes for any host.
	Longhorn *Replicated
}

func (v *Volume) ref() Ref { return Ref{v.ID, v.Name, v.Project} }

// Server is a server or a pod.
type Server struct {
	Ref
	Host string
	// UID tells a pod from a successor of the same name.
	UID string
	// Request has the flavor, image, project and hints; the rest is filled in.
	Request hoststate.Request
	// Volumes has those that are attached, and those that same_host_volume_id names.
	Volumes []hoststate.Volume
	// Modes has, by id, the locality of each volume that has its own.
	Modes map[string]hoststate.Locality
	// PinnedZone is the zone that it was booted for, or "" for none. It is nil if that is not known.
	PinnedZone *string
	// Unseen lists what bears on its host, and the cloud does not show.
	Unseen []scheduler.Delegation
	// Stuck says why it cannot move, and Busy why not just now.
	Stuck, Busy string
	// Caveat says why a move may be to the wrong host.
	Caveat string
	// Running says that it must be stopped for a clean outage, and Unstoppable why it cannot be.
	Running     bool
	Unstoppable string
	// Cold is its state, if that allows neither a live migration nor that of a volume.
	Cold string
	Pod  PodFacts
}

// ByID is the order of [Reader.Servers].
func ByID(a, b Server) int { return cmp.Compare(a.ID, b.ID) }

// checkNotBusy returns what to wait for while the cloud is working on the server.
func (s *Server) checkNotBusy() error {
	if s.Busy != "" {
		return fmt.Errorf("waiting for %s: %s", s.Ref, s.Busy)
	}
	return nil
}

// onlyHints reports whether the server's hint names a volume that is not attached to it.
func (s *Server) onlyHints(v *hoststate.Volume) bool {
	return slices.Contains(s.Request.Hints[hoststate.HintVolume], v.ID) && !slices.Contains(v.AttachedTo, s.ID)
}

// MoveRequest is a dry run of the server's move, with its volumes, to any other host.
func (s *Server) MoveRequest() *scheduler.Request {
	req := &scheduler.Request{
		Request: s.Request, InstanceIDs: []string{s.ID}, Replace: true, DryRun: true, Delegated: s.Unseen,
	}
	req.Move = true
	for i := range s.Volumes[:min(len(s.Volumes), scheduler.MaxVolumes)] {
		if v := &s.Volumes[i]; !s.onlyHints(v) {
			req.Volumes = append(req.Volumes, hoststate.VolumeRequest{ID: v.ID, Existing: v, Locality: s.Modes[v.ID]})
		}
	}
	return req
}

// CopyGB is what moving the server alone copies: its memory and local disks.
func (s *Server) CopyGB() float64 {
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
