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
}

// spellings lists the properties whose values have no case, with their synonyms.
var spellings = map[string]map[string]string{
	"hw_architecture": {"i386": "i686", "i486": "i686", "i586": "i686", "x86_32": "i686", "x86_32p": "i686", "amd64": "x86_64"},
	"hw_vm_mode":      {"pv": "xen", "hv": "hvm", "baremetal": "hvm"},
	"img_hv_type":     {"xapi": "xen"},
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
