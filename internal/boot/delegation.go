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

// addTraitsTo adds the ports' traits to the flavor as a request group, because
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

// addDelegations tells the scheduler what the boot depends on that only Nova can see.
func (l *Live) addDelegations(ctx context.Context, call *Call, spec *scheduler.Request) (ports portNeeds) {
	delegate := func(name string) {
		spec.Delegated = append(spec.Delegated,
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
	ports.addTraitsTo(&spec.Flavor)
	return ports
}

// bareMetal recognises a bare-metal flavor by the extra specs that Nova's documentation prescribes.
// The boot API cannot pin one: only an answer on Nova's scheduler topic can name its node.
func bareMetal(flavor *hoststate.Flavor) bool {
	return flavor.ExtraSpecs["resources:VCPU"] == "0" && flavor.ExtraSpecs["resources:MEMORY_MB"] == "0"
}
