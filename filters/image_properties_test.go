package filters

import (
	"testing"

	"github.com/berth/berth/hoststate"
)

func TestImagePropertiesFilter(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []host{
		{
			Name: "arm", SupportedInstances: [][3]string{{"aarch64", "kvm", "hvm"}, {"x86_64", "qemu", "hvm"}},
			HypervisorVersion: 7002000,
		},
		{Name: "none"},
		{Name: "old", SupportedInstances: [][3]string{{"x86_64", "kvm", "hvm"}}, HypervisorVersion: 6003},
		{Name: "unversioned", SupportedInstances: [][3]string{{"i686", "xen", "xen"}}},
	}}
	version := func(bounds string, pass ...string) scenario {
		return scenario{
			req:  withImage(texts{"hw_vm_mode": "hvm", "img_hv_requested_version": bounds}),
			pass: append([]string{}, pass...),
		}
	}
	hidden := []hoststate.Fact{hoststate.FactSupportedInstances}
	run(t, "ImagePropertiesFilter", cloud, map[string]scenario{
		"other properties": {req: withImage(texts{"os_distro": "debian"}), unknown: hidden},
		"a version alone":  {req: withImage(texts{"img_hv_requested_version": ">=9.0"})},
		"architecture": {req: withImage(texts{"hw_architecture": "aarch64"}), pass: []string{"arm"},
			reasons: texts{"none": "does not run aarch64 guests"}},
		"one kind must have all": {
			req: withImage(texts{"hw_architecture": "x86_64", "img_hv_type": "kvm"}), pass: []string{"old"},
		},
		"older names, synonyms": {
			req:  withImage(texts{"architecture": "I386", "vm_mode": "pv", "hypervisor_type": "xapi"}),
			pass: []string{"unversioned"},
		},
		"the current name wins": {
			req: withImage(texts{"architecture": "i686", "hw_architecture": "aarch64"}), pass: []string{"arm"},
		},
		"default architecture": {options: Options{DefaultArchitecture: "x86_64"}, pass: []string{"arm", "old"}},
		"the image's own wins": {
			options: Options{DefaultArchitecture: "x86_64"}, req: withImage(texts{"hw_architecture": "i686"}),
			pass: []string{"unversioned"},
		},
		"at least":              version(">=7.2", "arm"),
		"below":                 version("<7.2.0", "old"),
		"two parts":             version("==6.3", "old"),
		"after a pre-release":   version(">7.2b1", "arm"),
		"one part":              version(">=7", "arm"),
		"before a post-release": version("<6.3.0.post1", "old"),
		"every bound":           version(">6.0, <=7.2, !=6.3", "arm"),
		"no version passes": {
			req: withImage(texts{"hw_vm_mode": "xen", "img_hv_requested_version": ">9.0"}), pass: []string{"unversioned"},
		},
		"too old": {req: version(">7.2").req, pass: nobody,
			reasons: texts{"old": "has hypervisor version 6.3.0, and the image asks for >7.2"}},
		"bad version": {req: version("7").req,
			err: &BadRequest{`image property img_hv_requested_version must be like ">=6.2, <8.0", not "7"`}},
		"hidden kinds": {req: version("").req, unknown: hidden, err: unexposed(hoststate.FactSupportedInstances)},
		"hidden version": {
			req: version(">1.0").req, unknown: []hoststate.Fact{hoststate.FactHypervisor},
			err: unexposed(hoststate.FactHypervisor),
		},
	})
}
