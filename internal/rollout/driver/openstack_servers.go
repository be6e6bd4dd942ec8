package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// Servers leaves out those that have no host.
func (d OpenStack) Servers(ctx context.Context, host string) ([]rollout.Server, error) {
	found, err := d.Source.Servers(ctx, host)
	if err != nil {
		return nil, err
	}
	volume := d.Source.Volume
	if host == "" {
		if volume, err = d.volumeIndex(ctx); err != nil {
			return nil, err
		}
	}
	var servers []rollout.Server
	for i := range found {
		if found[i].Host == "" {
			continue
		}
		server, err := d.describe(ctx, &found[i], volume)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	slices.SortFunc(servers, rollout.ByID)
	return servers, nil
}

type volumeLookup func(ctx context.Context, id string) (*hoststate.Volume, error)

func (d OpenStack) volumeIndex(ctx context.Context) (volumeLookup, error) {
	volumes, err := d.Source.Volumes(ctx)
	index := make(map[string]*hoststate.Volume, len(volumes))
	for i := range volumes {
		index[volumes[i].ID] = &volumes[i]
	}
	return func(_ context.Context, id string) (*hoststate.Volume, error) {
		if index[id] == nil {
			return nil, hoststate.ErrNotFound
		}
		return index[id], nil
	}, err
}

// Server reads a server and its volumes afresh.
func (d OpenStack) Server(ctx context.Context, id string) (rollout.Server, error) {
	found, err := d.Source.Server(ctx, id)
	if err != nil {
		return rollout.Server{}, err
	}
	return d.describe(ctx, found, d.Source.Volume)
}

func (d OpenStack) describe(ctx context.Context, s *openstacksource.Server, lookUp volumeLookup) (rollout.Server, error) {
	server := rollout.Server{
		Ref: rollout.Ref{ID: s.ID, Name: s.Name, Project: d.projectName(ctx, s.ProjectID)}, Host: s.Host,
		Request: hoststate.Request{
			Flavor: s.Flavor, ProjectID: s.ProjectID, BootFromVolume: s.ImageID == "", Hints: s.Hints,
		},
		PinnedZone: s.PinnedZone,
	}
	if s.Hints == nil {
		server.Unseen = []scheduler.Delegation{
			{Name: "scheduler hints", Why: "Nova shows them only from microversion 2.100"},
		}
	}
	for _, id := range s.DataVolumes() {
		volume, err := lookUp(ctx, id)
		if errors.Is(err, hoststate.ErrNotFound) || err == nil && !s.MayUse(volume) {
			continue
		} else if err != nil {
			return server, err
		} else if volume.HostHidden {
			return server, errHidden
		}
		server.Volumes = append(server.Volumes, *volume)
		if s.ImageID == "" && server.Request.Image.Properties == nil && slices.Contains(s.VolumeIDs, id) {
			server.Request.Image.Properties = volume.ImageProperties
		}
	}
	if s.ImageID != "" {
		image, err := d.Source.Image(ctx, s.ImageID)
		if err == nil {
			server.Request.Image = *image
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return server, err
		}
	}
	return server, d.judge(ctx, s, &server)
}

func busy(s *openstacksource.Server) bool { return s.TaskState != "" || s.Status == "BUILD" }

// judge applies the conditions that Nova's API sets for migrating, stopping and swapping.
func (d OpenStack) judge(ctx context.Context, s *openstacksource.Server, server *rollout.Server) error {
	if busy(s) {
		server.Busy = "Nova is working on it (" + cmp.Or(s.TaskState, s.Status) + ")"
		return nil
	}
	live := s.Status == "ACTIVE" || s.Status == "PAUSED"
	if server.Running = s.Status == "ACTIVE"; !live {
		server.Cold = s.Status
	}
	if slices.Contains([]string{"PAUSED", "RESCUE", "VERIFY_RESIZE", "UNKNOWN"}, s.Status) {
		server.Unstoppable = "Nova does not stop a server that is " + s.Status
	}
	var up, mayHaveShares bool
	if err := d.View(func(cloud *hoststate.Snapshot) {
		h := cloud.Host(s.Host)
		up = h == nil || h.Up
		mayHaveShares = s.Flavor.ExtraSpecs["hw:mem_page_size"] != "" ||
			h != nil && h.HasTrait("COMPUTE_MEM_BACKING_FILE")
	}); err != nil {
		return err
	}
	switch server.Stuck = unmigratable(&server.Request, live); {
	case !up:
		server.Stuck, server.Unstoppable = "its host is down, so it can only be evacuated", "its host is down"
	case !live && s.Status != "SHUTOFF":
		server.Stuck = "Nova does not migrate a server that is " + s.Status
	case server.Stuck == "" && mayHaveShares:
		shared, err := d.Source.HasShares(ctx, s.ID)
		if shared {
			server.Stuck = "it has a Manila share, with which Nova does not migrate it"
		}
		return err
	}
	return nil
}

// unmigratable says which of a server's devices Nova will not migrate, or is empty.
func unmigratable(req *hoststate.Request, live bool) string {
	specs := req.Flavor.ExtraSpecs
	asked := func(name string) string { return cmp.Or(specs["hw:"+name], req.Image.Properties["hw_"+name]) }
	encrypted, _ := texts.Bool(asked("mem_encryption"))
	switch {
	case specs["accel:device_profile"] != "":
		return "it has a Cyborg accelerator, with which Nova does not migrate it"
	case live && encrypted:
		return "its memory is encrypted, so Nova migrates it only when it is stopped"
	case live && asked("tpm_version") != "" && specs["hw:tpm_secret_security"] != "host":
		return "it has a vTPM, so Nova migrates it only when it is stopped"
	}
	return ""
}
