package boot

import (
	"math"
	"regexp"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

// Source is what a [Device] is made from.
type Source string

// Nova's source types.
const (
	FromVolume   Source = "volume"
	FromImage    Source = "image"
	FromSnapshot Source = "snapshot"
	FromNothing  Source = "blank"
)

const (
	devicesKey       = "block_device_mapping_v2"
	legacyDevicesKey = "block_device_mapping"
)

// Device is a block device mapping whose destination is a Cinder volume.
type Device struct {
	Source Source
	// SourceID is the id of the volume, image or snapshot.
	SourceID string
	// SizeGB is 0 when the request leaves it to the source.
	SizeGB     int
	VolumeType string
	Root       bool

	// index is the mapping's place in its list.
	index int
}

// newVolume is the volume that is to be created for the device.
func (d Device) newVolume() hoststate.VolumeRequest {
	return hoststate.VolumeRequest{SizeGB: float64(d.SizeGB), TypeName: d.VolumeType}
}

func readDevices(server fields, imageID string) []Device {
	mappings, legacy := server.objects(devicesKey), server.objects(legacyDevicesKey)
	read := readMapping
	if len(legacy) > 0 {
		if len(mappings) > 0 {
			server.fail(legacyDevicesKey, "cannot be combined with %s", devicesKey)
		}
		mappings = legacy
		read = func(mapping fields) (Device, bool) { return readLegacyMapping(mapping, imageID) }
	}
	var devices []Device
	for i, mapping := range mappings {
		if openstack.Truthy(mapping.values["no_device"]) {
			continue
		}
		if device, isVolume := read(mapping); isVolume {
			device.index, device.SizeGB = i, mapping.integer("volume_size", 1, 0)
			devices = append(devices, device)
		}
	}
	return devices
}

func readMapping(mapping fields) (device Device, isVolume bool) {
	device = Device{
		Source:     Source(mapping.text("source_type")),
		SourceID:   mapping.text("uuid"),
		VolumeType: mapping.text("volume_type"),
		Root:       mapping.integer("boot_index", math.MinInt32, -1) == 0,
	}
	switch device.Source {
	case FromNothing:
	case FromVolume, FromImage, FromSnapshot:
		if uuid.Validate(device.SourceID) != nil && (device.Source != FromImage || device.SourceID == "") {
			mapping.fail("uuid", "must be the id of the %s", device.Source)
		}
	default:
		mapping.fail("source_type", "must be volume, image, snapshot or blank")
	}
	return device, mapping.text("destination_type") == "volume" || device.Source == FromVolume ||
		device.Source == FromSnapshot
}

// firstDisk matches the names that Nova takes for the root device.
var firstDisk = regexp.MustCompile(`^(/dev/)?(x?v|s|h)?d?a\d*$`)

func readLegacyMapping(mapping fields, imageID string) (device Device, isVolume bool) {
	device = Device{Source: FromSnapshot, SourceID: mapping.text("snapshot_id")}
	if device.SourceID == "" {
		device = Device{Source: FromVolume, SourceID: mapping.text("volume_id")}
	}
	if device.SourceID != "" && uuid.Validate(device.SourceID) != nil {
		mapping.fail(string(device.Source)+"_id", "must be a UUID")
	}
	device.Root = imageID == "" && firstDisk.MatchString(mapping.text("device_name"))
	return device, device.SourceID != ""
}

// root returns the volume that the server boots from, or nil.
func (r *Request) root() *Device {
	for i := range r.Devices {
		if r.Devices[i].Root {
			return &r.Devices[i]
		}
	}
	return nil
}
