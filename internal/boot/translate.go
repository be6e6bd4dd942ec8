package boot

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Scheduler is what a boot needs of a [scheduler.Scheduler].
type Scheduler interface {
	Schedule(ctx context.Context, req *scheduler.Request) (*scheduler.Decision, error)
	HandOver(ctx context.Context, provisional, instanceIDs []string) error
	Release(ctx context.Context, instanceID string) error
}

// translate looks up the flavor and the image, and makes the scheduler's request.
func translate(
	ctx context.Context, catalog hoststate.Catalog, req *Request, projectID string,
) (*scheduler.Request, error) {
	flavor, err := catalog.Flavor(ctx, req.FlavorID)
	if err != nil {
		return nil, lookupFault("Flavor", req.FlavorID, err)
	}
	spec := &scheduler.Request{Count: req.MaxCount, Request: hoststate.Request{
		Flavor: *flavor, ProjectID: projectID, AvailabilityZone: req.Zone, Hints: maps.Clone(req.Hints),
	}}
	// Only Berth may say which claims a boot takes over.
	delete(spec.Hints, scheduler.HintClaim)
	if spec.Volumes, err = volumesOf(ctx, catalog, req, projectID); err != nil {
		return nil, err
	}
	if spec.Image, err = imageOf(ctx, catalog, req, spec.Volumes); err != nil {
		return nil, err
	}
	spec.BootFromVolume = req.root() != nil || mapsRootVolume(spec.Image)
	return spec, nil
}

func volumesOf(
	ctx context.Context, catalog hoststate.Catalog, req *Request, projectID string,
) ([]hoststate.VolumeRequest, error) {
	devices := req.placedDevices()
	if len(devices) > scheduler.MaxVolumes {
		return nil, invalidf("Invalid input for field/attribute server.%s: must have at most %d volumes.",
			devicesKey, scheduler.MaxVolumes)
	}
	var volumes []hoststate.VolumeRequest
	for _, device := range devices {
		if device.Source != FromVolume {
			volumes = append(volumes, device.newVolume())
			continue
		}
		volume, err := catalog.Volume(ctx, device.SourceID)
		if err == nil && volume.ProjectID != "" && projectID != "" && volume.ProjectID != projectID {
			err = hoststate.ErrNotFound
		}
		if err != nil {
			return nil, lookupFault("Volume", device.SourceID, err)
		}
		if volume.Multiattach && req.Version < sinceMultiattach {
			return nil, invalidf("A multiattach volume needs microversion %s or later.", sinceMultiattach)
		}
		volumes = append(volumes, hoststate.VolumeRequest{ID: volume.ID, Existing: volume})
	}
	return volumes, nil
}

// placedDevices lists the devices that bear on the choice of host, in the order of the
// scheduler's volumes. One made from a snapshot goes where the snapshot is.
func (r *Request) placedDevices() []Device {
	return slices.DeleteFunc(slices.Clone(r.Devices), func(d Device) bool {
		return d.Source == FromSnapshot || d.Source != FromVolume && d.SizeGB == 0
	})
}

// imageOf returns what Nova's filters will see as the image.
func imageOf(
	ctx context.Context, catalog hoststate.Catalog, req *Request, volumes []hoststate.VolumeRequest,
) (hoststate.Image, error) {
	id, root := req.ImageID, req.root()
	switch {
	case id != "" || root == nil:
	case root.Source == FromImage:
		id = root.SourceID
	case root.Source == FromVolume:
		at := slices.Index(req.placedDevices(), *root)
		return hoststate.Image{Properties: volumes[at].Existing.ImageProperties}, nil
	}
	if id == "" {
		return hoststate.Image{}, nil
	}
	image, err := catalog.Image(ctx, id)
	if err != nil {
		return hoststate.Image{}, lookupFault("Image", id, err)
	}
	return *image, nil
}

func lookupFault(kind, id string, err error) error {
	if errors.Is(err, hoststate.ErrNotFound) {
		return invalidf("%s %.255s could not be found.", kind, id)
	}
	return unavailable("The "+strings.ToLower(kind)+" cannot be looked up now.", err)
}

// imageMapping is a volume that the snapshot of a server brings along.
type imageMapping struct {
	BootIndex   any    `json:"boot_index"`
	Destination string `json:"destination_type"`
	SnapshotID  string `json:"snapshot_id"`
}

func volumesMappedBy(image hoststate.Image) []imageMapping {
	for _, key := range []string{"block_device_mapping", "img_block_device_mapping"} {
		var mappings []imageMapping
		if json.Unmarshal([]byte(image.Properties[key]), &mappings) == nil {
			return slices.DeleteFunc(mappings, func(m imageMapping) bool { return m.Destination != "volume" })
		}
	}
	return nil
}

// mapsRootVolume recognises the snapshot of a server that booted from a volume.
func mapsRootVolume(image hoststate.Image) bool {
	return slices.ContainsFunc(volumesMappedBy(image), func(m imageMapping) bool {
		return m.BootIndex == 0.0 || m.BootIndex == "0"
	})
}
