package openapi

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/report/explain"
	"github.com/berth/berth/internal/report/fleet"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// No one server has all routes, as some depend on the source, so they are read from the code.
func TestTheFileHasEveryRoute(t *testing.T) {
	var described, mounted []string
	for path, item := range NewChecker(t).File.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for _, dir := range []string{"../../api", "../../cmd"} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				mounted = append(mounted, routesIn(t, path)...)
			}
			return err
		}))
	}
	assert.ElementsMatch(t, mounted, described, "list A is the code's, and B that of api/openapi.yaml")
}

// routesIn finds calls such as router.Get("/v1/…", handler). Any other way of
// mounting a /v1 path is listed under its own name, and so fails the test.
func routesIn(t *testing.T, path string) (routes []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	named := map[string]ast.Expr{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			named[spec.Names[0].Name] = spec.Values[0]
		}
	}
	mounts := []string{"Get", "Head", "Post", "Put", "Patch", "Delete", "Method", "MethodFunc", "Handle", "HandleFunc", "Route", "Mount"}
	for node := range ast.Preorder(file) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) < 2 {
			continue
		}
		method, ok := call.Fun.(*ast.SelectorExpr)
		if pattern := textOf(call.Args[len(call.Args)-2], named); ok && strings.HasPrefix(pattern, "/v1") && slices.Contains(mounts, method.Sel.Name) {
			routes = append(routes, strings.ToUpper(method.Sel.Name)+" "+pattern)
		}
	}
	return routes
}

func textOf(expr ast.Expr, named map[string]ast.Expr) (text string) {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		text, _ = strconv.Unquote(expr.Value)
	case *ast.Ident:
		text = textOf(named[expr.Name], named)
	case *ast.BinaryExpr:
		text = textOf(expr.X, named) + textOf(expr.Y, named)
	}
	return text
}

// This covers the fields that no answer in the other tests happens to have.
func TestTheFileHasEveryField(t *testing.T) {
	schemas := NewChecker(t).File.Components.Schemas
	for name, value := range map[string]any{
		"ScheduleRequest": api.ScheduleRequest{}, "Decision": scheduler.Decision{}, "Claim": scheduler.Claim{}, "Error": api.Error{},
		"PastDecision": decisions.Record{}, "LocalityReport": api.LocalityPage{}, "Fleet": fleet.Overview{}, "Host": fleet.Host{},
		"Refusals": decisions.Refusals{}, "ShadowSummary": decisions.ShadowSummary{}, "OwnRefusals": explain.OwnRefusals{},
		"RolloutSpec": rollout.Spec{}, "Rollout": rollout.Status{}, "Plan": rollout.Plan{},
		"CapacityRequest": api.CapacityRequest{}, "Capacity": planning.Capacity{}, "CapacityTable": planning.Table{},
		"Loss": planning.Loss{}, "Headroom": planning.Headroom{},
		"RebalanceRequest": api.RebalanceRequest{}, "RebalancePlan": rebalance.Plan{},
		"NodeOperation": api.NodeOperation{}, "Operation": attach.Operation{}, "Queue": attach.Status{}, "NodeVolume": api.NodeVolume{},
	} {
		assertFields(t, name, reflect.TypeOf(value), schemas[name].Value)
	}
}

func assertFields(t *testing.T, place string, of reflect.Type, schema *openapi3.Schema) {
	switch of.Kind() {
	case reflect.Pointer:
		assertFields(t, place, of.Elem(), schema)
	case reflect.Slice:
		if assert.NotNil(t, schema.Items, "%s is a list", place) {
			assertFields(t, place, of.Elem(), schema.Items.Value)
		}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" && assert.Contains(t, slices.Collect(maps.Keys(schema.Properties)), name, place) {
				assertFields(t, place+"."+name, field.Type, schema.Properties[name].Value)
			}
		}
	}
}
