package boot

import (
	"context"
	"maps"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// needs is what a boot depends on that Berth cannot see.
type needs struct {
	// what names the first such thing found, or is empty.
	what string
	// portResources says that a port asks for resources, such as bandwidth.
	portResources bool
	// portTraits are the traits that ports require of their resource providers.
	portTraits []string
}

// addTraitsTo words the ports' traits as a request group of the flavor's, because
// they admit the server to isolated aggregates as the flavor's own do.
func (n needs) addTraitsTo(flavor *hoststate.Flavor) {
	if len(n.portTraits) == 0 {
		return
	}
	specs := map[string]string{}
	maps.Copy(specs, flavor.ExtraSpecs) // The catalog's map is shared.
	for _, trait := range n.portTraits {
		specs["trait_ports:"+trait] = "required"
	}
	flavor.ExtraSpecs = specs
}

func (l *Live) unseenNeeds(ctx context.Context, call *Call, ask *scheduler.Request) needs {
	var found needs
	for _, id := range call.Request.Ports {
		port, err := l.Cloud.Port(ctx, id)
		switch {
		case err != nil:
			found.what = "a port that could not be looked up"
		case port.WantsResources:
			found.what, found.portResources = "a port's resource request", true
			found.portTraits = append(found.portTraits, port.RequiredTraits...)
		case port.BindsToHost:
			found.what = "a port that only some hosts can bind"
		}
	}
	if asked := scheduler.OnlyNovaJudges(&ask.Request); len(asked) > 0 {
		found.what = asked[0].Name
	}
	if root := call.Request.root(); root != nil && root.Source == FromSnapshot && call.Request.ImageID == "" {
		found.what = "the image properties of a snapshot"
	}
	return found
}

// bareMetal knows such a flavor as Nova's documentation has operators write it.
// Berth's host state leaves out the nodes that could take one.
func bareMetal(flavor *hoststate.Flavor) bool {
	return flavor.ExtraSpecs["resources:VCPU"] == "0" && flavor.ExtraSpecs["resources:MEMORY_MB"] == "0"
}
