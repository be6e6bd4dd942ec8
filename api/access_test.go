package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/openstack"
)

// settingOf names the access setting that governs each route, or none for a route that needs no role.
var settingOf = map[string]string{
	"POST /v1/schedule":               "schedule",
	"POST /v1/nova/select":            "schedule",
	"POST /v1/cinder/select":          "schedule",
	"POST /v1/attachments/operations": "schedule",

	"GET /v1/claims":                   "read",
	"GET /v1/claims/{instance_id}":     "read",
	"GET /v1/decisions":                "read",
	"GET /v1/decisions/{id}":           "read",
	"GET /v1/refusals":                 "read",
	"GET /v1/shadow":                   "read",
	"GET /v1/explain":                  "read",
	"GET /v1/locality":                 "read",
	"GET /v1/fleet":                    "read",
	"GET /v1/source":                   "read",
	"GET /v1/fleet/host":               "read",
	"GET /v1/attachments/operations":   "read",
	"GET /v1/attachments/queues":       "read",
	"GET /v1/attachments/nodes/{node}": "read",
	"GET /v1/rollouts":                 "read",
	"GET /v1/rollouts/{id}":            "read",
	"GET /v1/capacity":                 "read",
	"POST /v1/capacity":                "read",
	"POST /v1/headroom":                "read",
	"POST /v1/rollouts/plan":           "read",
	"POST /v1/rebalance/plan":          "read",

	"DELETE /v1/claims/{instance_id}": "admin",
	"GET /v1/store/export":            "admin",
	"POST /v1/rollouts":               "admin",
	"POST /v1/rollouts/{id}/approve":  "admin",
	"POST /v1/rollouts/{id}/pause":    "admin",
	"POST /v1/rollouts/{id}/resume":   "admin",
	"POST /v1/rollouts/{id}/cancel":   "admin",
	"PUT /v1/rollouts/{id}/budget":    "admin",

	"GET /v1/refusals/own":                "", // Any token of a project.
	"GET /v1/openapi.yaml":                "",
	"GET /v1/attachments/operations/{id}": "", // A member may poll the operations of its own project.
}

// test/openapi holds that the file has every route of the code.
func TestEveryRouteHasItsAccessSetting(t *testing.T) {
	file, err := openapi3.NewLoader().LoadFromData(OpenAPI)
	require.NoError(t, err)
	var routes []string
	for path, item := range file.Paths.Map() {
		for method := range item.Operations() {
			routes = append(routes, method+" "+path)
		}
	}
	assert.ElementsMatch(t, routes, slices.Collect(maps.Keys(settingOf)), "give each route a line in settingOf")
}

// assertAdmits calls every route as each caller, who must get through to just those of the settings listed.
// The routes have nothing behind them, so a call that gets through fails later, with another status.
func assertAdmits(t *testing.T, access *Access, settingsOf map[string]string) {
	t.Helper()
	router := newRouter(func(o *Options) { o.Auth = Auth{Keystone: roleKeystone{}, Access: access} })
	for _, feature := range []interface{ Mount(*Router) }{
		Placer{}, Shim{}, Attachments{}, Decisions{}, Explanations{}, Locality{}, Fleet{}, Rollouts{}, Backup{},
		Rebalancer{}, Planning{},
	} {
		feature.Mount(router)
	}
	// Its package imports this one.
	router.Operator.Post("/v1/cinder/select", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
	for route, setting := range settingOf {
		if setting == "" {
			continue
		}
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route), " ")
		assert.Equal(t, http.StatusUnauthorized, call(router, method, path, "").Code, route)
		for token, settings := range settingsOf {
			answer := call(router, method, path, "", "X-Auth-Token", token)
			if strings.Contains(settings, setting) {
				assert.NotContains(t, []int{401, 403, 404, 405}, answer.Code, "%s as %s", route, token)
			} else {
				assert.Contains(t, failureOf(t, answer, 403).Message, "access."+setting, "%s as %s", route, token)
			}
		}
	}
}

const everything = "schedule read admin"

func TestWithoutSettingsAdminAndServiceMayDoEverything(t *testing.T) {
	for _, access := range []*Access{nil, new(Access(config.Default().Access))} {
		assertAdmits(t, access, map[string]string{
			"admin@p1": everything, "service@p1": everything, "Service@system": everything,
			"member@p1": "", "reader@system": "",
		})
	}
}

func TestTheSampleKeepsServicesAndReadersFromAdministering(t *testing.T) {
	sample, _, err := config.Load([]string{"../etc/berth.yaml"}, nil)
	require.NoError(t, err)
	assertAdmits(t, new(Access(sample.Access)), map[string]string{
		"admin@p1": everything, "service@p1": "schedule read", "reader@system": "read",
		"reader@p1": "", "reader": "", "member@system": "",
	})
}

func TestEachSettingStandsAloneAndKeepsToItsScope(t *testing.T) {
	assertAdmits(t, &Access{Schedule: []string{"nova"}, Read: []string{"Audit@system"}, Admin: []string{"admin@p1"}},
		map[string]string{
			"nova@p2": "schedule", "audit@system": "read", "admin@p1": "admin",
			"audit@p1": "", "admin@p2": "", "admin@system": "", "admin": "",
		})
	assertAdmits(t, &Access{}, map[string]string{"admin@system": ""})
}

func TestARouteThatIsNotNamedIsTheAdminsUnlessItOnlyReads(t *testing.T) {
	router := guarded(Auth{Keystone: roleKeystone{}, Access: &Access{Read: []string{"reader"}}})
	assert.Equal(t, 200, call(router, "GET", "/v1/thing", "", "X-Auth-Token", "reader").Code)
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		assert.Equal(t, "nobody may do this, as access.admin is empty",
			failureOf(t, call(router, method, "/v1/thing", "", "X-Auth-Token", "reader"), 403).Message)
	}
}

func TestOnlyThoseWhoScheduleOrReadSeeOtherProjectsOperations(t *testing.T) {
	auth := Auth{Access: &Access{Schedule: []string{"service"}, Read: []string{"reader@p1"}}}
	for role, want := range map[string]bool{"service": true, "reader": false, "admin": false} {
		assert.Equal(t, want, auth.isOperator(&openstack.Identity{ProjectID: "p2", Roles: []string{role}}), role)
	}
	assert.True(t, auth.isOperator(&openstack.Identity{ProjectID: "p1", Roles: []string{"reader"}}))
}
