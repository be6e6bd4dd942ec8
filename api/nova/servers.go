package nova

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/berth/berth/internal/boot"
)

const (
	// sinceEmbeddedFlavor is the microversion from which a server shows its flavor's sizes.
	sinceEmbeddedFlavor = 47
	maxNameFilter       = 255
	// status is that of every server, since a claim is complete once it is made.
	status = "ACTIVE"
)

func (e *exchange) createServer() error {
	req, err := readBoot(e.w, e.r)
	if noteBoot(e.r, e.route.ProjectID, req); err != nil {
		return err
	}
	created, err := e.Ledger.Boot(e.r.Context(), req, e.route.ProjectID)
	if err != nil {
		return err
	}
	if req.WantsReservation {
		writeJSON(e.w, http.StatusAccepted, object{"reservation_id": created.ReservationID})
		return nil
	}
	e.w.Header().Set("Location", e.address("servers", created.ID))
	server := object{"id": created.ID, "links": e.links("servers", created.ID)}
	writeJSON(e.w, http.StatusAccepted, object{"server": server})
	return nil
}

func (e *exchange) showServer() error {
	server, err := e.Ledger.Server(e.r.Context(), e.route.Path[1], e.route.ProjectID)
	if err == nil {
		writeJSON(e.w, http.StatusOK, object{"server": e.serverView(server, true)})
	}
	return err
}

func (e *exchange) deleteServer() error {
	err := e.Ledger.Delete(e.r.Context(), e.route.Path[1], e.route.ProjectID)
	if err == nil {
		e.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (e *exchange) listServers() error {
	limit, err := e.limit()
	if err != nil {
		return err
	}
	keep, err := e.serverFilter()
	if err != nil {
		return err
	}
	servers, err := e.Ledger.Servers(e.r.Context(), e.route.ProjectID, e.r.URL.Query().Get("marker"), limit, keep)
	if err != nil {
		return err
	}
	views := make([]object, len(servers))
	for i, server := range servers {
		views[i] = e.serverView(server, e.detailed())
	}
	e.writePage("servers", views, limit)
	return nil
}

func (e *exchange) serverFilter() (func(boot.Server) bool, error) {
	query := e.r.URL.Query()
	if len(query.Get("name")) > maxNameFilter {
		return nil, faultf(http.StatusBadRequest, "Invalid input for query parameter name: must be at most %d bytes.",
			maxNameFilter)
	}
	name, err := regexp.Compile(query.Get("name"))
	if err != nil {
		return nil, faultf(http.StatusBadRequest,
			"Invalid input for query parameter name: must be a regular expression.")
	}
	query.Set("status", strings.ToUpper(query.Get("status")))
	is := func(key, value string) bool { return query.Get(key) == "" || query.Get(key) == value }
	return func(s boot.Server) bool {
		return is("host", s.Host) && is("flavor", s.FlavorID) && is("image", s.ImageID) &&
			is("reservation_id", s.ReservationID) && is("status", status) && name.MatchString(s.Name)
	}, nil
}

func (e *exchange) serverView(server boot.Server, detailed bool) object {
	if !detailed {
		return object{"id": server.ID, "name": server.Name, "links": e.links("servers", server.ID)}
	}
	var image any = ""
	if server.ImageID != "" {
		image = object{"id": server.ImageID}
	}
	volumes := make([]object, len(server.Volumes))
	for i, id := range server.Volumes {
		volumes[i] = object{"id": id}
	}
	created := server.CreatedAt.UTC().Format(time.RFC3339)
	return object{
		"id": server.ID, "name": server.Name, "links": e.links("servers", server.ID), "status": status,
		"tenant_id": server.ProjectID, "created": created, "updated": created,
		"flavor": e.serverFlavor(server.FlavorID), "image": image, "addresses": object{}, "metadata": object{},
		"OS-EXT-SRV-ATTR:host": server.Host, "OS-EXT-SRV-ATTR:reservation_id": server.ReservationID,
		"OS-EXT-STS:vm_state": "active", "OS-EXT-STS:task_state": nil, "OS-EXT-STS:power_state": 0,
		"os-extended-volumes:volumes_attached": volumes,
	}
}

func (e *exchange) serverFlavor(id string) object {
	at := e.flavorIndex(id)
	if e.version < sinceEmbeddedFlavor || at < 0 {
		return object{"id": id, "links": e.links("flavors", id)}
	}
	flavor := &e.Flavors[at]
	return object{
		"original_name": flavor.Name, "vcpus": flavor.VCPUs, "ram": flavor.MemoryMB, "disk": flavor.RootGB,
		"ephemeral": flavor.EphemeralGB, "swap": flavor.SwapMB, "extra_specs": extraSpecs(flavor),
	}
}
