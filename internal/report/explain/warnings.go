package explain

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/volumestate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

// Warning says that a server is, or is about to be, cut off from its data.
type Warning = decide.Warning

// Attaching warns of a volume that is strict-local for a server, and not on its host.
func (e Explainer) Attaching(ctx context.Context, serverID, volumeID string) ([]Warning, error) {
	volume, err := e.Catalog.Volume(ctx, volumeID)
	if err != nil {
		return nil, err
	}
	near := false // Then Nova need not be asked.
	if err := e.Scheduler.View(func(s *hoststate.Snapshot) {
		near = slices.ContainsFunc(s.ReportedOn(serverID), func(index int) bool {
			return !locate(s, volume, s.At(index).Name).remote
		})
	}); err != nil || near {
		return nil, err
	}
	server, err := e.Servers.Server(ctx, serverID)
	if err != nil {
		return nil, err
	}
	return e.checkVolumes(ctx, server, []hoststate.VolumeRequest{{ID: volumeID}}, "")
}

// Evacuating warns of the disks that stay on a server's host. Nova evacuates only from
// a host that is down, so it counts as down even if the host state does not show that yet.
func (e Explainer) Evacuating(ctx context.Context, serverID string) ([]Warning, error) {
	server, err := e.Servers.Server(ctx, serverID)
	if err != nil {
		return nil, err
	}
	warnings, err := e.checkVolumes(ctx, server, server.request.Volumes, server.Host)
	if !server.request.BootFromVolume {
		warnings = append(warnings, decide.RootDiskDown(server.Host))
	}
	return warnings, err
}

func (e Explainer) volumeWarnings(ctx context.Context, server *Server) ([]Warning, error) {
	if server.Host == "" {
		return nil, nil
	}
	return e.checkVolumes(ctx, server, server.request.Volumes, "")
}

// checkVolumes takes the host alsoDown for down.
func (e Explainer) checkVolumes(
	ctx context.Context, server *Server, volumes []hoststate.VolumeRequest, alsoDown string,
) (warnings []Warning, _ error) {
	for _, asked := range volumes {
		volume, err := e.Catalog.Volume(ctx, asked.ID)
		if errors.Is(err, hoststate.ErrNotFound) {
			continue
		} else if err != nil {
			return warnings, err
		}
		var at location
		if err := e.Scheduler.View(func(s *hoststate.Snapshot) { at = locate(s, volume, server.Host) }); err != nil {
			return warnings, err
		}
		if at.holders != nil && !slices.ContainsFunc(at.up, func(host string) bool { return host != alsoDown }) {
			warnings = append(warnings, decide.VolumeDown(volume.ID, at.holders))
		} else if at.remote && e.isStrict(ctx, server, volume) {
			if at.holders == nil {
				at.holders = []string{volume.Host}
			}
			warnings = append(warnings, decide.WarningOn(at.holders, "volume %s is strict-local for this server, "+
				"but is away from it on %s: the server reads it over the network, and can move only to a host "+
				"that holds all its strict-local volumes", volume.ID))
		}
	}
	return warnings, nil
}

// location is where a volume is, as seen from one host.
type location struct {
	remote      bool
	holders, up []string
}

func locate(s *hoststate.Snapshot, volume *hoststate.Volume, from string) location {
	state, holders := volumestate.Of(s, volume, from)
	return location{
		remote:  state == volumestate.Away || state == volumestate.Unmapped && volume.Host != "",
		holders: holders,
		up:      slices.DeleteFunc(slices.Clone(holders), func(host string) bool { return !s.Host(host).Up }),
	}
}

// isStrict has the scheduler work out the volume's mode, by a dry run among no hosts.
func (e Explainer) isStrict(ctx context.Context, server *Server, volume *hoststate.Volume) bool {
	request := *server.request
	request.Hosts, request.Replace = []string{}, true
	request.Volumes = []hoststate.VolumeRequest{{ID: volume.ID, Existing: volume}}
	_, err := e.Scheduler.Probe(ctx, request)
	refusal, is := errors.AsType[*scheduler.Error](err)
	return is && refusal.Decision != nil && refusal.Decision.Strict
}
