package boot

import (
	"maps"
	"slices"
)

// The fields that Nova's schema for a boot has, at any microversion.
var (
	serverFields = []string{
		"name", "description", "imageRef", "flavorRef", "adminPass", "metadata", "networks", "OS-DCF:diskConfig",
		"accessIPv4", "accessIPv6", "personality", "availability_zone", devicesKey, legacyDevicesKey, "config_drive",
		"key_name", "min_count", "max_count", "return_reservation_id", "security_groups", "user_data", "tags",
		"trusted_image_certificates", "host", "hypervisor_hostname", "hostname",
	}
	legacyMappingFields = []string{
		"virtual_name", "volume_id", "snapshot_id", "volume_size", "device_name", "delete_on_termination", "no_device",
		"connection_info",
	}
	mappingFields = slices.Concat(legacyMappingFields, []string{
		"source_type", "uuid", "image_id", "destination_type", "guest_format", "device_type", "disk_bus", "boot_index",
		"tag", "volume_type",
	})
	networkFields = []string{"uuid", "port", "fixed_ip", "tag"}
)

// checkFields refuses the fields that Nova would, for a boot that no Nova will see.
// Dropping one could drop a constraint.
func (r *Request) checkFields() (err error) {
	only := func(f fields, known ...string) {
		for _, key := range slices.Sorted(maps.Keys(f.values)) {
			if key == "scheduler_hints" || key == hintsKey || key == legacyHintsKey {
				f.fail(key, "is not allowed: hints go under %s, beside server", hintsKey)
			} else if !slices.Contains(known, key) {
				f.fail(key, "is not a field that Nova knows")
			}
		}
	}
	server := fields{values: r.server, path: "server.", err: &err}
	each := func(list string, known ...string) {
		for _, item := range server.objects(list) {
			only(item, known...)
		}
	}
	only(fields{values: r.others, err: &err})
	only(server, serverFields...)
	each(devicesKey, mappingFields...)
	each(legacyDevicesKey, legacyMappingFields...)
	each("security_groups", "name")
	if _, word := r.server["networks"].(string); !word {
		each("networks", networkFields...)
	}
	return err
}
