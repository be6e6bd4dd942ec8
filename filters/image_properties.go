package filters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/imageprops"
)

// newImageProperties keeps the hosts that can run the image's architecture,
// hypervisor type and VM mode. As in Nova, the hypervisor version that an image
// asks for counts only beside one of those.
func newImageProperties(options Options) (Filter, error) {
	defaultArchitecture := imageprops.Canonical("hw_architecture", options.DefaultArchitecture)
	return func(_ context.Context, req *hoststate.Request) (Check, error) {
		properties := req.Image.Properties
		if len(properties) == 0 && defaultArchitecture == "" {
			return nil, nil
		}
		architecture := cmp.Or(imageprops.Get(properties, "hw_architecture"), defaultArchitecture)
		var kind []string
		for _, part := range []string{
			architecture, imageprops.Get(properties, "img_hv_type"), imageprops.Get(properties, "hw_vm_mode"),
		} {
			if part != "" {
				kind = append(kind, part)
			}
		}
		if kind == nil {
			return nil, nil
		}
		return imageCheck(kind, imageprops.Get(properties, "img_hv_requested_version"))
	}, nil
}

func imageCheck(kind []string, versionText string) (Check, error) {
	versions, ok := parseVersionRange(versionText)
	if !ok {
		return nil, badRequestf("image property img_hv_requested_version must be like \">=6.2, <8.0\", not %.80q",
			versionText)
	}
	needs := facts{hoststate.FactSupportedInstances}
	if versions != nil {
		needs = append(needs, hoststate.FactHypervisor)
	}
	return facetCheck{
		facts: needs,
		facet: hoststate.FacetHypervisor,
		passes: func(h *hoststate.Host) bool {
			return runs(h, kind) && (h.HypervisorVersion == 0 || versions.admits(h.HypervisorVersion))
		},
		reason: func(h *hoststate.Host) string {
			if !runs(h, kind) {
				return fmt.Sprintf("does not run %s guests", strings.Join(kind, " "))
			}
			v := unpackVersion(h.HypervisorVersion)
			return fmt.Sprintf("has hypervisor version %d.%d.%d, and the image asks for %s", v[0], v[1], v[2], versionText)
		},
	}, nil
}

// runs reports whether one of the host's kinds of guest has every part of kind.
func runs(h *hoststate.Host, kind []string) bool {
	return slices.ContainsFunc(h.SupportedInstances, func(supported [3]string) bool {
		return !slices.ContainsFunc(kind, func(part string) bool { return !slices.Contains(supported[:], part) })
	})
}
