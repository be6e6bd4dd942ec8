package boot

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/scheduler"
)

// The starts of the extra specs and image properties that ask for a NUMA
// topology or a device. Only Nova knows which hosts can give one.
var (
	unseenSpecs = []string{
		"hw:numa_", "hw:mem_page_size", "hw:cpu_policy", "hw:cpu_dedicated_mask", "hw:pmem",
		"resources:PCPU", "pci_passthrough:alias", "accel:device_profile",
	}
	unseenProperties = []string{"hw_numa_", "hw_mem_page_size", "hw_cpu_policy"}
)

// needs is what a boot depends on that Berth cannot see.
type needs struct {
	// what names the first such thing found, or is empty.
	what string
	// portResources says that a port asks for resources, such as bandwidth.
	portResources bool
}

func (l *Live) unseenNeeds(ctx context.Context, call *Call, ask *scheduler.Request) needs {
	var found needs
	for _, id := range call.Request.Ports {
		port, err := l.Cloud.Port(ctx, id)
		switch {
		case err != nil:
			found.what = "a port that could not be looked up"
		case port.WantsResources:
			return needs{what: "a port's resource request", portResources: true}
		case port.BindsToHost:
			found.what = "a port that only some hosts can bind"
		}
	}
	if key := keyStartingWith(ask.Flavor.ExtraSpecs, unseenSpecs); key != "" {
		found.what = "the flavor's " + key
	}
	if key := keyStartingWith(ask.Image.Properties, unseenProperties); key != "" {
		found.what = "the image's " + key
	}
	if root := call.Request.root(); root != nil && root.Source == FromSnapshot && call.Request.ImageID == "" {
		found.what = "the image properties of a snapshot"
	}
	return found
}

// keyStartingWith skips a CPU policy of "shared", which asks for nothing.
func keyStartingWith(values map[string]string, prefixes []string) string {
	for _, prefix := range prefixes {
		for key, value := range values {
			if strings.HasPrefix(key, prefix) && value != "shared" {
				return key
			}
		}
	}
	return ""
}
