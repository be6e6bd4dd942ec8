package novaobject

import (
	"fmt"
	"strconv"
	"strings"
)

// newest has the last version of each object whose every field has been considered. They are those of 2026.2.
var newest = map[string]string{
	"RequestSpec": "1.15", "Flavor": "1.2", "ImageMeta": "1.8", "ImageMetaProps": "1.44", "InstanceGroup": "1.11",
	"Destination": "1.4", "CellMapping": "1.1", "RequestGroup": "1.3", "RequestLevelParams": "1.1",
	"NetworkRequestList": "1.1", "NetworkRequest": "1.3", "NetworkMetadata": "1.0",
	"InstanceNUMATopology": "1.3", "InstanceNUMACell": "1.6", "InstancePCIRequests": "1.1", "InstancePCIRequest": "1.4",
}

// VersionError is an object that is too new to be read: it may ask for something that would be overlooked.
type VersionError struct{ Name, Version, Supported string }

func (e *VersionError) Error() string {
	return fmt.Sprintf("%s has version %s, and Berth reads it up to %s", e.Name, e.Version, e.Supported)
}

// Compatible reports whether what understands the supported version also understands the other, by oslo's rule:
// the major numbers are equal, and the minor one is no higher. A third number is ignored.
func Compatible(supported, version string) bool {
	major, minor, ok := numbers(version)
	ownMajor, ownMinor, _ := numbers(supported)
	return ok && major == ownMajor && minor <= ownMinor
}

func numbers(version string) (major, minor uint64, ok bool) {
	first, rest, _ := strings.Cut(version, ".")
	second, _, _ := strings.Cut(rest, ".")
	major, majorErr := strconv.ParseUint(first, 10, 32)
	minor, minorErr := strconv.ParseUint(second, 10, 32)
	return major, minor, majorErr == nil && minorErr == nil
}

// unwrap returns an object's fields, which are zero if it is nil. Unless *err is set already,
// it sets it if the object is not of that name, or is too new.
func unwrap[T any](object *Object[T], name string, err *error) (fields T) {
	switch {
	case object == nil:
		return fields
	case *err != nil:
	case object.Name != name:
		*err = fmt.Errorf("found %.64q in place of a %s", object.Name, name)
	case !Compatible(newest[name], object.Version):
		*err = &VersionError{name, fmt.Sprintf("%.16s", object.Version), newest[name]}
	}
	return object.Data
}
