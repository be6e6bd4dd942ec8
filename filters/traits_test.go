package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestTraitsFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{Name: "avx", Traits: []string{"HW_CPU_X86_AVX2"}},
		{
			Name: "fpga", Traits: []string{"CUSTOM_LAB", "HW_CPU_X86_AVX2"},
			Resources: map[string]hoststate.Resource{"CUSTOM_FPGA": {Total: 2, Used: 1}},
		},
		{Name: "plain"},
	}}
	both := withSpecs(texts{"trait:HW_CPU_X86_AVX2": "required"})
	both.Image.Properties = texts{"trait:CUSTOM_LAB": "forbidden"}
	run(t, "TraitsFilter", cloud, map[string]scenario{
		"standard classes only": {req: request{Resources: map[string]int64{"VCPU": 1, "MEMORY_MB": 1, "DISK_GB": 1}}},
		"required by the flavor": {req: withSpecs(texts{"trait:HW_CPU_X86_AVX2": "required"}), pass: []string{"avx", "fpga"},
			reasons: texts{"plain": "lacks the trait HW_CPU_X86_AVX2"}},
		"required by the image": {req: withImage(texts{"trait:CUSTOM_LAB": "required"}), pass: []string{"fpga"}},
		"flavor and image": {
			req: both, pass: []string{"avx"}, reasons: texts{"fpga": "has the forbidden trait CUSTOM_LAB"},
		},
		"custom class": {req: request{Resources: map[string]int64{"CUSTOM_FPGA": 1}}, pass: []string{"fpga"}},
		"custom class used up": {req: request{Resources: map[string]int64{"CUSTOM_FPGA": 2}}, pass: nobody,
			reasons: texts{"fpga": "needs 2 CUSTOM_FPGA, has 1 usable", "plain": "needs 2 CUSTOM_FPGA, has 0 usable"}},
		"other word on an image": {req: withImage(texts{"trait:CUSTOM_LAB": "yes"})},
		"neither word": {req: withSpecs(texts{"trait:CUSTOM_LAB": "yes"}),
			err: &BadRequest{`trait:CUSTOM_LAB must be "required" or "forbidden", not "yes"`}},
	})
}
