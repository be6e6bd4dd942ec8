package filters

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/imageprops"
)

const tenantKey = "filter_tenant_id"

// tenantIsolation keeps other projects off the hosts that aggregates reserve for some.
// A value holds only so many ids, so every key that begins with tenantKey counts.
func tenantIsolation(_ context.Context, req *hoststate.Request) (Check, error) {
	allowed := func(h *hoststate.Host) (projects []string) {
		for key, values := range h.Metadata {
			if strings.HasPrefix(key, tenantKey) {
				projects = append(projects, values...)
			}
		}
		return projects
	}
	return facetCheck{
		facet: hoststate.FacetAggregates,
		passes: func(h *hoststate.Host) bool {
			projects := allowed(h)
			return projects == nil || slices.Contains(projects, req.ProjectID)
		},
		reason: func(h *hoststate.Host) string {
			projects := slices.Compact(slices.Sorted(slices.Values(allowed(h))))
			return fmt.Sprintf("is in aggregates with %s=%.200s, not %q",
				tenantKey, strings.Join(projects, ","), req.ProjectID)
		},
	}, nil
}

// typeAffinity keeps other flavors off the hosts that aggregates reserve for some.
func typeAffinity(_ context.Context, req *hoststate.Request) (Check, error) {
	return allowedByAggregates(map[string]string{"instance_type": req.Flavor.Name}), nil
}

// newImageIsolation keeps an image off the hosts whose aggregates list other
// values for one of its properties. As in Nova, only the properties that Nova
// defines count, and the namespace is part of the property's name.
func newImageIsolation(options Options) (Filter, error) {
	prefix := ""
	if options.ImageIsolationNamespace != "" {
		prefix = options.ImageIsolationNamespace + options.ImageIsolationSeparator
	}
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		properties := imageprops.Standard(req.Image.Properties)
		maps.DeleteFunc(properties, func(name, value string) bool {
			return !strings.HasPrefix(name, prefix) || imageprops.IsZero(name, value)
		})
		if len(properties) == 0 {
			return nil, nil
		}
		return allowedByAggregates(properties), nil
	}, nil
}

// allowedByAggregates passes a host if, for each key, its aggregates list the
// request's value or do not have the key.
func allowedByAggregates(values map[string]string) Check {
	keys := slices.Sorted(maps.Keys(values))
	barred := func(h *hoststate.Host) int {
		return slices.IndexFunc(keys, func(key string) bool {
			allowed := h.Metadata[key]
			return allowed != nil && !slices.Contains(allowed, values[key])
		})
	}
	return facetCheck{
		facet:  hoststate.FacetAggregates,
		passes: func(h *hoststate.Host) bool { return barred(h) < 0 },
		reason: func(h *hoststate.Host) string {
			key := keys[barred(h)]
			return fmt.Sprintf("%s, not %q", describeMetadata(h, key), values[key])
		},
	}
}
