package boot

import (
	"context"
	"maps"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// portNeeds is what a boot's ports ask of a host.
type portNeeds struct {
	// resources says that a port asks for some, such as bandwidth.
	resources bool
	// traits are those that ports require of their resource providers.
	traits []string
}

// addTraitsTo words the ports' traits as a request group of the flavor's, because
// they admit the server to isolated aggregates as the flavor's own do.
func (n portNeeds) addTraitsTo(flavor *hoststate.Flavor) {
	if len(n.traits) == 0 {
		return
	}
	specs := map[string]string{}
	maps.Copy(specs, flavor.ExtraSpecs) // The catalog's map is shared.
	for _, trait := range n.traits {
		specs["trait_ports:"+trait] = "required"
	}
	flavor.ExtraSpecs = specs
}

// addUnseenNeeds tells the scheduler what the boot depends on that only Nova can see.
func (l *Live) addUnseenNeeds(ctx context.Context, call *Call, ask *scheduler.Request) (ports portNeeds) {
	delegate := func(name string) {
		ask.Delegated = append(ask.Delegated,
			scheduler.Delegation{Name: name, Why: "only Nova can see what it asks of a host"})
	}
	if root := call.Request.root(); root != nil && root.Source == FromSnapshot && call.Request.ImageID == "" {
		delegate("the image properties of a snapshot")
	}
	for _, id := range call.Request.Ports {
		switch port, err := l.Cloud.Port(ctx, id); {
		case err != nil:
			delegate("a port that could not be looked up")
		case port.WantsResources:
			delegate("a port's resource request")
			ports.resources, ports.traits = true, append(ports.traits, port.RequiredTraits...)
		case port.BindsToHost:
			delegate("a port that only some hosts can bind")
		}
	}
	ports.addTraitsTo(&ask.Flavor)
	return ports
}

// bareMetal knows such a flavor as Nova's documentation has operators write it.
// Only an answer on Nova's scheduler topic can name a node that takes one.
func bareMetal(flavor *hoststate.Flavor) bool {
	return flavor.ExtraSpecs["resources:VCPU"] == "0" && flavor.ExtraSpecs["resources:MEMORY_MB"] == "0"
}
