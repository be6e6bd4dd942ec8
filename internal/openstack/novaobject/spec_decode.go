package novaobject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/support/texts"
)

// hintCheckType is how Nova marks a rebuild.
const hintCheckType = "_nova_check_type"

// Lenient lets text hold half of a surrogate pair, which Python passes on from users.
var Lenient = jsontext.AllowInvalidUTF8(true)

// DecodeSpec reads a RequestSpec. If it, or an object in it, is too new, the error is a *[VersionError].
func DecodeSpec(text jsontext.Value) (*Spec, error) {
	var object *Object[wireSpec]
	err := json.Unmarshal(text, &object, Lenient)
	wire := unwrap(object, "RequestSpec", &err)
	spec := &Spec{
		Request: hoststate.Request{
			Flavor: hoststate.Flavor(unwrap(wire.Flavor, "Flavor", &err)), Image: image(wire.Image, &err),
			ProjectID: wire.ProjectID, AvailabilityZone: wire.Zone, Hints: wire.Hints, BootFromVolume: wire.IsBFV,
		},
		InstanceID: wire.InstanceID, UserID: wire.UserID, NumInstances: cmp.Or(wire.NumInstances, 1),
		Rebuild:     slices.Equal(wire.Hints[hintCheckType], []string{"rebuild"}),
		IgnoreHosts: wire.IgnoreHosts, ForceHosts: wire.ForceHosts, ForceNodes: wire.ForceNodes,
	}
	delete(spec.Hints, hintCheckType)
	// Nova's own record of the group outranks the hint, which may name a deleted one.
	delete(spec.Hints, hoststate.HintGroup)
	if wire.ServerGroup != nil {
		spec.setServerGroup(unwrap(wire.ServerGroup, "InstanceGroup", &err), &err)
	}
	spec.setDestination(unwrap(wire.Destination, "Destination", &err), &err)
	spec.setResources(&wire, &err)
	checkTopology(wire.NUMATopology, "InstanceNUMATopology", &err)
	checkTopology(wire.PCIRequests, "InstancePCIRequests", &err)
	checkTopology(wire.NetworkMetadata, "NetworkMetadata", &err)
	if wire.NetworkMetadata.Kind() == '{' {
		spec.networkMetadata = wire.NetworkMetadata
	}
	if err == nil && wire.Flavor == nil {
		err = errors.New("it has no flavor")
	}
	if err == nil {
		spec.Topology, err = TopologyRequest(wire.NUMATopology, wire.PCIRequests, wire.NetworkMetadata)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the RequestSpec: %w", err)
	}
	return spec, nil
}

// checkTopology looks at the versions of what [TopologyRequest] reads, and leaves the rest to that.
func checkTopology(text jsontext.Value, name string, err *error) {
	var object *Object[struct {
		Cells    []*Object[struct{}] `json:"cells"`
		Requests []*Object[struct{}] `json:"requests"`
	}]
	if json.Unmarshal(text, &object) != nil {
		return
	}
	parts := unwrap(object, name, err)
	for _, cell := range parts.Cells {
		unwrap(cell, "InstanceNUMACell", err)
	}
	for _, request := range parts.Requests {
		unwrap(request, "InstancePCIRequest", err)
	}
}

// image has the properties as Python prints them. Of those that are lists, only the traits bear
// on scheduling: Nova has made a topology of hw_numa_cpus and hw_numa_mem already.
func image(object *Object[wireImage], err *error) hoststate.Image {
	wire := unwrap(object, "ImageMeta", err)
	properties := map[string]string{}
	for name, value := range unwrap(wire.Properties, "ImageMetaProps", err) {
		switch kind := value.Kind(); {
		case name == "traits_required":
			var traits []string
			*err = cmp.Or(*err, json.Unmarshal(value, &traits, Lenient))
			for _, trait := range traits {
				properties["trait:"+trait] = "required"
			}
		case kind == '"':
			text, _ := jsontext.AppendUnquote(nil, value) // What is not UTF-8 is replaced.
			properties[name] = string(text)
		case kind == '0':
			properties[name] = string(value)
		case kind == 't':
			properties[name] = "True"
		case kind == 'f':
			properties[name] = "False"
		}
	}
	return hoststate.Image{ID: wire.ID, Name: wire.Name, DiskFormat: wire.DiskFormat, Properties: properties}
}

// setServerGroup gives the group no project, since Nova has let the instance join it.
func (s *Spec) setServerGroup(wire wireServerGroup, err *error) {
	policy := cmp.Or(wire.Policy, cmp.Or(wire.Policies...))
	s.ServerGroup = &hoststate.Group{ID: wire.ID, Policy: hoststate.Policy(policy), Members: wire.Members}
	s.GroupHosts = wire.Hosts
	if most, set := wire.Rules["max_server_per_host"]; set {
		var bad error
		if s.ServerGroup.MaxServersPerHost, bad = strconv.Atoi(most); bad != nil {
			*err = cmp.Or(*err, errors.New("max_server_per_host is not a number"))
		}
	}
	if s.Hints == nil {
		s.Hints = hoststate.Hints{}
	}
	s.Hints[hoststate.HintGroup] = []string{wire.ID}
}

func (s *Spec) setDestination(wire wireDestination, err *error) {
	s.Cell, s.OtherCells = unwrap(wire.Cell, "CellMapping", err).ID, wire.OtherCells
	s.Destination = Destination{
		Host: wire.Host, Node: wire.Node, ForbiddenAggregates: texts.Set(wire.ForbiddenAggregates),
	}
	for _, anyOf := range wire.Aggregates {
		s.Destination.MemberOf = append(s.Destination.MemberOf, texts.List(anyOf))
	}
}

// setResources sorts what Python sends as sets, so that equal requests are equal.
func (s *Spec) setResources(wire *wireSpec, err *error) {
	for _, object := range wire.Groups {
		group := unwrap(object, "RequestGroup", err)
		s.Groups = append(s.Groups, hoststate.RequestGroup{
			RequesterID: group.RequesterID, Resources: group.Resources, InTree: group.InTree,
			RequiredTraits: texts.Set(group.RequiredTraits), ForbiddenTraits: texts.Set(group.ForbiddenTraits),
			MemberOf: group.Aggregates, ForbiddenAggregates: texts.Set(group.ForbiddenAggregates),
			AnyProviders: group.SameProvider != nil && !*group.SameProvider,
		})
	}
	params := unwrap(wire.Params, "RequestLevelParams", err)
	s.RootRequired, s.RootForbidden = texts.Set(params.RootRequired), texts.Set(params.RootForbidden)
	s.SameSubtree = params.SameSubtree
	for _, object := range unwrap(wire.Networks, "NetworkRequestList", err).Objects {
		s.Networks = append(s.Networks, Network(unwrap(object, "NetworkRequest", err)))
	}
}
