package boot

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

// createCall is one create call to Nova.
type createCall struct {
	request *Request
	// placements are the claims that the call's servers take over.
	placements []scheduler.Placement
	// host is where Berth pins the servers; empty leaves the choice to Nova.
	host string
	// forced pins with zone:host, at the caller's own microversion.
	forced bool
	// changes replace members of the request's server.
	changes object
	// made is nil unless Berth has created the server's new volumes.
	made MadeVolumes
}

// Create is a create call, ready to be sent.
type Create struct {
	Body    []byte
	Version openstack.Microversion
	// ServiceToken adds Berth's service token, which lets the body name a host.
	ServiceToken bool
}

// encode writes the body anew, from the values that Berth parsed and checked.
func (o *createCall) encode() (Create, error) {
	req := o.request
	if o.host != "" && req.NamesHost {
		return Create{}, errors.New("refusing to send the service token with a boot whose caller named a host")
	}
	create := Create{Version: req.Version, ServiceToken: o.host != ""}
	server := maps.Clone(req.server)
	switch {
	case o.host == "":
	case o.forced:
		server["availability_zone"] = req.Zone + ":" + o.host
	default:
		if req.Version < sinceHost {
			server, create.Version = upgrade(server, req.Version), sinceHost
		}
		server["host"] = o.host
	}
	maps.Copy(server, o.changes)

	document := maps.Clone(req.others)
	document["server"] = server
	if hints := o.hints(); len(hints) > 0 {
		document[hintsKey] = hints
	}
	var err error
	create.Body, err = json.Marshal(document)
	return create, err
}

func (o *createCall) hints() object {
	hints := object{}
	maps.Copy(hints, o.request.hints)
	delete(hints, scheduler.HintClaim)
	if len(o.placements) > 0 {
		hints[scheduler.HintClaim] = instanceIDs(o.placements)
	}
	return hints
}

func instanceIDs(placements []scheduler.Placement) []string {
	ids := make([]string, len(placements))
	for i, placement := range placements {
		ids[i] = placement.InstanceID
	}
	return ids
}

// withVolumes returns a request that attaches the given volumes, by position
// in placedDevices, in place of the new ones that Nova would have had Cinder create.
func (r *Request) withVolumes(ids map[int]string) *Request {
	if len(ids) == 0 {
		return r
	}
	next, devices := *r, r.placedDevices()
	mappings := slices.Clone(r.server[devicesKey].([]any))
	for position, id := range ids {
		at := devices[position].index
		mapping := maps.Clone(mappings[at].(object))
		mapping["source_type"], mapping["uuid"] = FromVolume, id
		delete(mapping, "volume_type")
		mappings[at] = mapping
	}
	next.server = maps.Clone(r.server)
	next.server[devicesKey] = mappings
	return &next
}
