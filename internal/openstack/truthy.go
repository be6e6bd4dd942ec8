package openstack

import (
	"github.com/go-json-experiment/json/v1"
)

// Truthy reads a decoded JSON value as Python's bool does, which is how OpenStack tests
// a flag that it has not validated: [false] is true, and so is "False".
func Truthy(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	case json.Number:
		number, _ := value.Float64() // One that is out of range comes back infinite.
		return number != 0
	default:
		return value != nil && value != false && value != 0.0 && value != ""
	}
}
