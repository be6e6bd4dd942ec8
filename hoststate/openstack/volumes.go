package openstack

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
)

// noProject owns a volume whose owner the service account may not see. No
// project has this id, whereas an empty one would open the volume to all.
const noProject = "(hidden)"

type volume struct {
	ID              string            `json:"id"`
	ProjectID       string            `json:"os-vol-tenant-attr:tenant_id"`
	Size            float64           `json:"size"`
	Type            string            `json:"volume_type"`
	Host            volumeHost        `json:"os-vol-host-attr:host"`
	Zone            string            `json:"availability_zone"`
	Cluster         string            `json:"cluster_name"`
	Multiattach     bool              `json:"multiattach"`
	ImageProperties map[string]string `json:"volume_image_metadata"`
	Attachments     []attachment      `json:"attachments"`
}

// attachment has no server if it is to a machine that Nova does not manage.
type attachment struct {
	Server string `json:"server_id"`
}

// volumeHost is null while a volume is unplaced, and left out if policy hides it.
type volumeHost struct {
	shown bool
	name  string
}

func (h *volumeHost) UnmarshalJSON(data []byte) error {
	h.shown = true
	return json.Unmarshal(data, &h.name)
}

func (v volume) Check() error   { return openstack.Need(v.ID) }
func (v volume) Marker() string { return v.ID }

func (v volume) model() hoststate.Volume {
	if v.ProjectID == "" {
		v.ProjectID = noProject
	}
	var servers []string
	for _, a := range v.Attachments {
		if a.Server != "" {
			servers = append(servers, a.Server)
		}
	}
	return hoststate.Volume{
		ID: v.ID, ProjectID: v.ProjectID, SizeGB: v.Size, Type: v.Type, Multiattach: v.Multiattach,
		Host: v.Host.name, HostHidden: !v.Host.shown, Zone: v.Zone, Cluster: v.Cluster,
		AttachedTo: texts.Set(servers), ImageProperties: v.ImageProperties,
	}
}

// Volume reads a volume of any project afresh.
func (s *Source) Volume(ctx context.Context, id string) (*hoststate.Volume, error) {
	if !isUUID(id) {
		return nil, notFound("volume", id)
	}
	found, err := openstack.ReadVolumes(ctx, s.api.Cinder("volumes", id), "volume", openstack.Get[volume])
	if errors.Is(err, openstack.ErrNoService) {
		return nil, notFound("volume", id)
	}
	if err != nil {
		return nil, lookupError("volume", id, err)
	}
	return new(found.model()), nil
}

// Volumes lists the volumes of all projects.
func (s *Source) Volumes(ctx context.Context) ([]hoststate.Volume, error) {
	query := s.api.Cinder("volumes", "detail").With("all_tenants", "True")
	found, err := openstack.ReadVolumes(ctx, query, "volumes", openstack.List[volume])
	return convert(found, volume.model), openstack.IgnoreNoService(err)
}

type volumeType struct {
	ID         string            `json:"id"`
	Name       string            `json:"name"`
	ExtraSpecs map[string]string `json:"extra_specs"`
}

func (t volumeType) Check() error                { return openstack.Need(t.ID) }
func (t volumeType) Marker() string              { return t.ID }
func (t volumeType) model() hoststate.VolumeType { return hoststate.VolumeType(t) }

// VolumeTypes lists all volume types, private ones too.
func (s *Source) VolumeTypes(ctx context.Context) ([]hoststate.VolumeType, error) {
	found, err := openstack.List[volumeType](ctx, s.api.Cinder("types").With("is_public", "None"), "volume_types")
	return convert(found, volumeType.model), openstack.IgnoreNoService(err)
}

// VolumeType returns a type by id or name, or for "" the cloud's default. It is cached.
func (s *Source) VolumeType(ctx context.Context, name string) (*hoststate.VolumeType, error) {
	if name == "" {
		return cached(ctx, s, s.volumeTypes, name, s.readDefaultType)
	}
	return cached(ctx, s, s.volumeTypes, name, s.findType)
}

func (s *Source) readDefaultType(ctx context.Context, _ string) (*hoststate.VolumeType, error) {
	found, err := openstack.Get[volumeType](ctx, s.api.Cinder("types", "default"), "volume_type")
	switch {
	case openstack.Missing(err) || errors.Is(err, openstack.ErrNoService):
		return nil, nil
	case err != nil:
		return nil, lookupError("volume type", "default", err)
	}
	return new(found.model()), nil
}

// findType searches the list, since Cinder cannot fetch a type by name.
func (s *Source) findType(ctx context.Context, name string) (*hoststate.VolumeType, error) {
	all, err := s.VolumeTypes(ctx)
	if err != nil {
		return nil, lookupError("volume type", name, err)
	}
	var named *hoststate.VolumeType
	for _, candidate := range all {
		switch name {
		case candidate.ID:
			return &candidate, nil
		case candidate.Name:
			named = &candidate
		}
	}
	if named == nil {
		return nil, notFound("volume type", name)
	}
	return named, nil
}
