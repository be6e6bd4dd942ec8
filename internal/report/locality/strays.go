package locality

import (
	"iter"
	"log/slog"
	"slices"

	"github.com/berth/berth/internal/match/volumestate"
)

// Stray is a volume that is attached to a server, and away from it, whatever its mode. It points into a report.
type Stray struct {
	Server *Server
	Volume *Volume
}

// Strays yields them in the order of their servers.
func (r *Report) Strays() iter.Seq[Stray] {
	return func(yield func(Stray) bool) {
		for i := range r.Servers {
			server := &r.Servers[i]
			for j := range server.Volumes {
				if v := &server.Volumes[j]; v.State == volumestate.Away && !v.OnlyHinted && !yield(Stray{server, v}) {
					return
				}
			}
		}
	}
}

// Volume returns a volume of a server that is on a host, or nil. The report may be nil.
func (r *Report) Volume(serverID, host, volumeID string) *Volume {
	server := r.Server(serverID)
	if server == nil || server.Host != host {
		return nil
	}
	at := slices.IndexFunc(server.Volumes, func(v Volume) bool { return v.ID == volumeID })
	if at < 0 {
		return nil
	}
	return &server.Volumes[at]
}

// logStrays has a line for each volume that should be local, and was not away in the same way before.
// Those of a first report, which may be a whole cloud's, are only counted.
func logStrays(log *slog.Logger, before, now *Report) {
	count := 0
	for s := range now.Strays() {
		was := before.Volume(s.Server.InstanceID, s.Server.Host, s.Volume.ID)
		switch {
		case s.Volume.LocalityDisabled:
		case before == nil:
			count++
		case was == nil || was.State != volumestate.Away || was.Pool != s.Volume.Pool || was.OnlyHinted:
			log.Info("a volume is away from its server", "volume", s.Volume.ID, "pool", s.Volume.Pool,
				"size_gb", s.Volume.SizeGB, "server", s.Server.InstanceID, "host", s.Server.Host)
		}
	}
	if count > 0 {
		log.Info("volumes are away from their servers; berth locality lists them", "volumes", count)
	}
}
