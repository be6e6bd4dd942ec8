package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/internal/openstack"
)

// Access says who may call which of the operator routes. An entry is ROLE, on any
// scope, or ROLE@SCOPE with the scope "system" or a project's id.
type Access struct {
	// Schedule may place servers and attach volumes, and Read may look. Admin may do the rest.
	Schedule, Read, Admin []string
}

var adminOrService = []string{"admin", "service"}

// defaultAccess is the rule where none is set.
var defaultAccess = &Access{Schedule: adminOrService, Read: adminOrService, Admin: adminOrService}

// ruleFor returns the setting that governs a request, and its entries. A route that
// changes something is the admin's unless it is named here.
func (a *Access) ruleFor(r *http.Request) (setting string, entries []string) {
	switch path := r.URL.Path; {
	case path == "/v1/store/export":
	case r.Method == http.MethodGet, path == "/v1/rollouts/plan", path == "/v1/rebalance/plan",
		path == "/v1/capacity", path == "/v1/headroom":
		return "access.read", a.Read
	case path == "/v1/schedule", path == "/v1/nova/select", path == "/v1/cinder/select", path == operationsPath,
		strings.HasPrefix(path, "/extender/"):
		return "access.schedule", a.Schedule
	}
	return "access.admin", a.Admin
}

func (a *Access) check(r *http.Request, caller *openstack.Identity) error {
	switch setting, entries := a.ruleFor(r); {
	case admits(entries, caller):
		return nil
	case len(entries) == 0:
		return Errorf(http.StatusForbidden, "nobody may do this, as %s is empty", setting)
	default:
		return Errorf(http.StatusForbidden, "this needs the %s role (%s)", strings.Join(entries, " or "), setting)
	}
}

func admits(entries []string, caller *openstack.Identity) bool {
	return caller == operator || slices.ContainsFunc(entries, func(entry string) bool {
		role, scope, scoped := strings.Cut(entry, "@")
		return caller.HasRole(role) &&
			(!scoped || scope == "system" && caller.System || scope != "" && scope == caller.ProjectID)
	})
}
