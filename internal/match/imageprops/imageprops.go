// Package imageprops reads an image's properties as Nova does: under their
// current or older names, with the spellings of a value made one.
package imageprops

import "strings"

// olderNames maps a property to the name that it had before.
var olderNames = map[string]string{
	"hw_architecture":          "architecture",
	"hw_vm_mode":               "vm_mode",
	"img_hv_type":              "hypervisor_type",
	"img_hv_requested_version": "hypervisor_version_requires",
	"hw_auto_disk_config":      "auto_disk_config",
	"hw_device_id":             "xenapi_device_id",
	"hw_disk_type":             "vmware_disktype",
	"hw_ipxe_boot":             "ipxe_boot",
	"img_bdm_v2":               "bdm_v2",
	"img_bittorrent":           "bittorrent",
	"img_cache_in_nova":        "cache_in_nova",
	"img_linked_clone":         "vmware_linked_clone",
	"img_owner_id":             "owner_id",
	"img_root_device_name":     "root_device_name",
	"img_version":              "vmware_image_version",
	"os_distro":                "vmware_ostype",
}

var currentNames = func() map[string]string {
	names := map[string]string{}
	for current, older := range olderNames {
		names[older] = current
	}
	return names
}()

// spellings lists the properties whose values have no case, with their synonyms.
var spellings = map[string]map[string]string{
	"hw_architecture": {
		"i386": "i686", "i486": "i686", "i586": "i686", "x86_32": "i686", "x86_32p": "i686", "amd64": "x86_64",
	},
	"hw_vm_mode":    {"pv": "xen", "hv": "hvm", "baremetal": "hvm"},
	"img_hv_type":   {"xapi": "xen"},
	"hw_scsi_model": {"lsilogicsas": "lsisas1068", "paravirtual": "vmpvscsi"},
	"hw_vif_model": {
		"virtuale1000": "e1000", "virtuale1000e": "e1000e", "virtualpcnet32": "pcnet",
		"virtualsriovethernetcard": "sriov", "virtualvmxnet": "vmxnet", "virtualvmxnet3": "vmxnet3",
	},
	"os_type": nil,
}

// Get returns a property's value, or "" if the image has none.
func Get(properties map[string]string, name string) string {
	value, set := properties[name]
	if older, renamed := olderNames[name]; renamed && !set {
		value = properties[older]
	}
	return Canonical(name, value)
}

// Canonical returns Nova's spelling of a property's value.
func Canonical(name, value string) string {
	synonyms, folds := spellings[name]
	if !folds {
		return value
	}
	value = strings.ToLower(value)
	if usual, found := synonyms[value]; found {
		return usual
	}
	return value
}
