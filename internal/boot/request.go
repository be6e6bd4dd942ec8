// Package boot turns Nova's "create server" request into a placement, and has
// it carried out: by Nova on a live cloud ([Live]), or as a claim only on an
// inventory ([Ledger]). docs/boot-api.md states the rules.
package boot

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
)

const (
	hintsKey       = "os:scheduler_hints"
	legacyHintsKey = "OS-SCH-HNT:scheduler_hints"
	maxNameLength  = 255
	maxHints       = 64
	maxHintValues  = 1000
)

// Request is the body of POST /servers, read as Nova would read it. Fields that
// do not bear on placement are left for Nova to judge.
type Request struct {
	Version  openstack.Microversion
	Name     string
	FlavorID string
	// ImageID is empty for a boot from a volume.
	ImageID            string
	Zone               string
	MinCount, MaxCount int
	Hints              hoststate.Hints
	Devices            []Device
	Ports              []string
	// NamesHost says that the caller chose a host, in any of Nova's ways.
	NamesHost        bool
	WantsReservation bool

	// The body as it came, never changed: its server, its hints, and all the rest.
	server, hints, others object
	// injectsFiles says that the request has a personality, which 2.74 cannot express.
	injectsFiles bool
}

// Parse reads a body. Its error is a [*Fault] that names the field.
func Parse(body []byte, version openstack.Microversion) (*Request, error) {
	document, err := decode(body)
	if err != nil {
		return nil, err
	}
	top := fields{values: document, err: &err}
	server := top.object("server")
	if !top.has("server") {
		top.fail("server", "is required")
	}
	hints := chooseHints(top)
	req := &Request{
		Version: version, Hints: readHints(hints), server: server.values, hints: hints.values,
		others: maps.Clone(document),
	}
	for _, key := range []string{"server", hintsKey, legacyHintsKey} {
		delete(req.others, key)
	}
	req.readServer(server)
	req.readCounts(server)
	req.readNetworks(server)
	req.Devices = readDevices(server, req.ImageID)
	checkVersion(server, version)
	if err != nil {
		return nil, err
	}
	return req, nil
}

func (r *Request) readServer(server fields) {
	if r.Name = server.text("name"); r.Name == "" || utf8.RuneCountInString(r.Name) > maxNameLength {
		server.fail("name", "must have 1 to %d characters", maxNameLength)
	}
	// A flavor may be given by its URL.
	flavor, _ := scalar(server.values["flavorRef"])
	if r.FlavorID = flavor[strings.LastIndexByte(flavor, '/')+1:]; r.FlavorID == "" || len(r.FlavorID) > maxNameLength {
		server.fail("flavorRef", "must be the id or URL of a flavor")
	}
	if r.ImageID = server.text("imageRef"); len(r.ImageID) > maxNameLength {
		server.fail("imageRef", "must be the id of an image")
	}
	if r.Zone = server.text("availability_zone"); server.has("availability_zone") && r.Zone == "" {
		server.fail("availability_zone", "must not be empty")
	}
	r.NamesHost = server.has("host") || server.has("hypervisor_hostname") || strings.Contains(r.Zone, ":")
	// Nova refuses a word that is no boolean.
	r.WantsReservation, _ = texts.Bool(fmt.Sprint(server.values["return_reservation_id"]))
	r.injectsFiles = len(server.objects("personality")) > 0
}

func (r *Request) readCounts(server fields) {
	r.MinCount = server.integer("min_count", 1, 1)
	r.MaxCount = server.integer("max_count", 1, r.MinCount)
	for _, key := range []string{"min_count", "max_count"} {
		if server.has(key) && server.values[key] == nil {
			server.fail(key, "must not be null")
		}
	}
	if r.MinCount > r.MaxCount {
		server.fail("min_count", "must be <= max_count")
	}
	if r.MaxCount > 1 && server.has("hostname") {
		server.fail("hostname", "cannot be given to more than one server")
	}
}

func (r *Request) readNetworks(server fields) {
	if _, word := server.values["networks"].(string); word {
		return
	}
	for _, network := range server.objects("networks") {
		port := network.text("port")
		if port != "" {
			r.Ports = append(r.Ports, port)
			if uuid.Validate(port) != nil {
				network.fail("port", "must be a UUID")
			}
		}
		if r.MaxCount > 1 && (port != "" || network.has("fixed_ip")) {
			server.fail("max_count", "must be 1 with a port or a fixed_ip")
		}
	}
}

func chooseHints(top fields) fields {
	given, legacy := top.object(hintsKey), top.object(legacyHintsKey)
	switch {
	case len(given.values) == 0:
		given = legacy
	case len(legacy.values) > 0 && !reflect.DeepEqual(given.values, legacy.values):
		// Nova would ignore these, and with them perhaps a constraint.
		top.fail(legacyHintsKey, "must not differ from %s", hintsKey)
	}
	if len(given.values) > maxHints {
		top.fail(strings.TrimSuffix(given.path, "."), "must have at most %d hints", maxHints)
	}
	return given
}

func readHints(given fields) hoststate.Hints {
	hints := make(hoststate.Hints, len(given.values))
	for _, key := range slices.Sorted(maps.Keys(given.values)) {
		list, isList := given.values[key].([]any)
		if !isList {
			list = []any{given.values[key]}
		}
		if len(list) > maxHintValues {
			given.fail(key, "must have at most %d values", maxHintValues)
		}
		hints[key] = make([]string, len(list))
		for i, item := range list {
			var ok bool
			if hints[key][i], ok = scalar(item); !ok {
				given.fail(key, "must be a string or a list of strings")
			}
		}
	}
	return hints
}
