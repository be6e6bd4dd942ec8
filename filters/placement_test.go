package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestPlacementTenantFilter(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"a": {{tenantKey: "p"}}, "b": {{tenantKey + "2": "p"}}, "c": {{"owner": "p", tenantKey: "q"}}, "open": nil,
	})
	required := Options{TenantAggregateRequired: true}
	run(t, "PlacementTenantFilter", cloud, map[string]scenario{
		"confined": {options: required, req: request{ProjectID: "p"}, pass: []string{"a", "b"},
			reasons: texts{"open": "is in none of the aggregates of project p"}},
		"not named": {req: request{ProjectID: "r"}, pass: []string{"a", "b", "c", "open"}},
		"must be named": {options: required, req: request{ProjectID: "r"},
			err: &Refusal{Cause: "no hosts are assigned to the project", Detail: "no aggregate has it as filter_tenant_id"}},
	})
}

func TestPlacementIsolationFilter(t *testing.T) {
	cloud := aggregated(map[string][]texts{
		"one": {{"trait:A": "required"}}, "open": {{"trait:A": "forbidden", "A": "required"}},
		"two": {{"trait:A": "required"}, {"trait:B": "required"}},
	})
	both := withSpecs(texts{"trait:A": "required"})
	both.Image.Properties = texts{"trait:B": "required"}
	run(t, "PlacementIsolationFilter", cloud, map[string]scenario{
		"no trait": {
			pass: []string{"open"}, reasons: texts{"two": "is set aside for requests with trait:A=required"},
		},
		"one trait":        {req: withSpecs(texts{"trait:A": "required"}), pass: []string{"one", "open"}},
		"flavor and image": {req: both, pass: []string{"one", "open", "two"}},
		"numbered groups": {
			req: withSpecs(texts{"trait1:A": "required", "trait_gpu:B": "required"}), pass: []string{"one", "open", "two"},
		},
		"forbidden in a group": {req: withSpecs(texts{"trait1:A": "forbidden"}), pass: []string{"open"}},
		"a device": {req: withSpecs(texts{"pci_passthrough:alias": "gpu:1"}),
			err: &Delegated{"only Nova knows which traits the flavor's devices require"}},
	})

	cloud = aggregated(map[string][]texts{"open": nil, "tpm": {{"trait:COMPUTE_SECURITY_TPM_2_0": "required"}}})
	run(t, "PlacementIsolationFilter", cloud, map[string]scenario{
		"implied by the flavor": {req: withSpecs(texts{"hw:tpm_version": "2.0"}), pass: []string{"open", "tpm"}},
		"implied by the image":  {req: withImage(texts{"hw_tpm_version": "2.0"}), pass: []string{"open", "tpm"}},
		"another version":       {req: withSpecs(texts{"hw:tpm_version": "1.2"}), pass: []string{"open"}},
	})
}

func TestPlacementImageTypeFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{{Name: "ceph"}, {Name: "file", Traits: []string{"COMPUTE_IMAGE_TYPE_QCOW2"}}}}
	run(t, "PlacementImageTypeFilter", cloud, map[string]scenario{
		"from a volume":        {req: request{BootFromVolume: true}},
		"format with no trait": {req: request{Image: hoststate.Image{DiskFormat: "tape"}}},
		"format":               {req: request{Image: hoststate.Image{DiskFormat: "qcow2"}}, pass: []string{"file"}},
		"format not known":     {err: &Delegated{"the image's disk format is not known"}},
	})
}
