package nova

import (
	"net/http"
	"slices"

	"github.com/berth/berth/hoststate"
)

// The microversions at which a flavor's shape changes.
const (
	sinceFlavorDescription = 55
	sinceFlavorExtraSpecs  = 61
	sinceNumericSwap       = 75
)

func (e *exchange) listFlavors() error {
	limit, err := e.limit()
	if err != nil {
		return err
	}
	flavors := e.Flavors
	if marker := e.r.URL.Query().Get("marker"); marker != "" {
		at := e.flavorIndex(marker)
		if at < 0 {
			return faultf(http.StatusBadRequest, "Marker %.255s could not be found.", marker)
		}
		flavors = flavors[at+1:]
	}
	views := make([]object, min(limit, len(flavors)))
	for i := range views {
		views[i] = e.flavorView(&flavors[i], e.detailed())
	}
	e.writePage("flavors", views, limit)
	return nil
}

func (e *exchange) showFlavor() error {
	flavor, err := e.flavorInPath()
	if err == nil {
		writeJSON(e.w, http.StatusOK, object{"flavor": e.flavorView(flavor, true)})
	}
	return err
}

func (e *exchange) showExtraSpecs() error {
	flavor, err := e.flavorInPath()
	if err == nil {
		writeJSON(e.w, http.StatusOK, object{"extra_specs": extraSpecs(flavor)})
	}
	return err
}

func (e *exchange) flavorIndex(id string) int {
	return slices.IndexFunc(e.Flavors, func(flavor hoststate.Flavor) bool { return flavor.ID == id })
}

func (e *exchange) flavorInPath() (*hoststate.Flavor, error) {
	at := e.flavorIndex(e.route.Path[1])
	if at < 0 {
		return nil, faultf(http.StatusNotFound, "Flavor %.255s could not be found.", e.route.Path[1])
	}
	return &e.Flavors[at], nil
}

func (e *exchange) flavorView(flavor *hoststate.Flavor, detailed bool) object {
	view := object{"id": flavor.ID, "name": flavor.Name, "links": e.links("flavors", flavor.ID)}
	if e.version >= sinceFlavorDescription {
		view["description"] = nil
	}
	if !detailed {
		return view
	}
	view["vcpus"], view["ram"], view["disk"] = flavor.VCPUs, flavor.MemoryMB, flavor.RootGB
	view["OS-FLV-EXT-DATA:ephemeral"], view["swap"] = flavor.EphemeralGB, flavor.SwapMB
	view["OS-FLV-DISABLED:disabled"], view["os-flavor-access:is_public"], view["rxtx_factor"] = false, true, 1.0
	if flavor.SwapMB == 0 && e.version < sinceNumericSwap {
		view["swap"] = ""
	}
	if e.version >= sinceFlavorExtraSpecs {
		view["extra_specs"] = extraSpecs(flavor)
	}
	return view
}

func extraSpecs(flavor *hoststate.Flavor) map[string]string {
	if flavor.ExtraSpecs == nil {
		return map[string]string{}
	}
	return flavor.ExtraSpecs
}
