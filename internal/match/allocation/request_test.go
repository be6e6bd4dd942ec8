package allocation

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/hoststate"
)

type amounts = map[string]int64

// pairs reads "a=1 b=2".
func pairs(text string) map[string]string {
	m := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		m[key] = value
	}
	return m
}

func flavor(specs string) Spec {
	return Spec{Request: &hoststate.Request{
		Flavor: hoststate.Flavor{VCPUs: 2, MemoryMB: 512, RootGB: 10, ExtraSpecs: pairs(specs)},
	}}
}

func must(t testing.TB, spec Spec, options Options) *Request {
	t.Helper()
	r, err := New(spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func text(query url.Values) string {
	plain, _ := url.QueryUnescape(query.Encode())
	return strings.ReplaceAll(plain, "&root_required=!COMPUTE_STATUS_DISABLED", "")
}

func TestQueries(t *testing.T) {
	const rest, plain = "DISK_GB:10,MEMORY_MB:512", "resources=DISK_GB:10,MEMORY_MB:512,VCPU:2"
	for _, c := range [][2]string{
		{"", plain},
		{"resources:VCPU=0 resources:MEMORY_MB=0 resources:DISK_GB=0 resources:CUSTOM_A=1", "resources=CUSTOM_A:1"},
		{"resources:NONSUCH=1 resources:VCPU=-1 resources:DISK_GB=x trait:CUSTOM_A=maybe", plain},
		{"resources1:VCPU=1 trait1:CUSTOM_A=forbidden", "required1=!CUSTOM_A&resources=" + rest + "&resources1=VCPU:1"},
		{"hw:pmem=4g,4g,a-b", "resources=CUSTOM_PMEM_NAMESPACE_4G:2,CUSTOM_PMEM_NAMESPACE_A_B:1," + rest + ",VCPU:2"},
		{
			"hw:cpu_policy=dedicated hw:emulator_threads_policy=isolate hw:cpu_thread_policy=isolate",
			"required=!HW_CPU_HYPERTHREADING&resources=" + rest + ",PCPU:3 " + plain,
		},
	} {
		specs, want := c[0], c[1]
		var got []string
		for _, query := range must(t, flavor(specs), Options{PCPUFallback: true}).Queries("") {
			got = append(got, text(query))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s:\n got %s\nwant %s", specs, got, want)
		}
	}
}

func TestTotals(t *testing.T) {
	r := must(t, flavor("resources1:VGPU=1 resources2:VGPU=2 group_policy=none"), Options{})
	want := amounts{"VCPU": 2, "MEMORY_MB": 512, "DISK_GB": 10, "VGPU": 3}
	if got := r.Resources(); !maps.Equal(got, want) {
		t.Errorf("Resources = %v", got)
	}
	if want["VGPU"] = 2; !maps.Equal(r.Largest(), want) {
		t.Errorf("Largest = %v", r.Largest())
	}
}

func TestRefusals(t *testing.T) {
	port := hoststate.RequestGroup{RequesterID: "p", Resources: amounts{"VGPU": 1}}
	with := func(change func(*Spec)) Spec {
		spec := flavor("")
		change(&spec)
		return spec
	}
	for want, spec := range map[string]Spec{
		"no group_policy":                 flavor("resources1:VGPU=1 resources2:VGPU=1"),
		"request group 1: it asks for no": flavor("trait1:CUSTOM_A=required"),
		"the request asks for no":         flavor("resources:VCPU=0 resources:MEMORY_MB=0 resources:DISK_GB=0"),
		"not the name of a trait":         flavor("trait:CUSTOM_A,!CUSTOM_B=required"),
		"not the name of a resource":      flavor("resources:CUSTOM_A:1,VCPU=1"),
		"is outside 0 to":                 flavor("resources:VCPU=99999999999999999999"),
		"both required and forbidden":     flavor("trait:HW_CPU_HYPERTHREADING=required hw:cpu_thread_policy=isolate"),
		"no name of its own":              with(func(s *Spec) { s.Groups = []hoststate.RequestGroup{port, port} }),
		"which is no request group":       with(func(s *Spec) { s.SameSubtree = [][]string{{"p"}} }),
		"is not an id":                    with(func(s *Spec) { s.MemberOf = [][]string{{"a,b"}} }),
		"the limit is 256": with(func(s *Spec) {
			for i := range maxGroups {
				port.RequesterID = fmt.Sprint(i)
				s.Groups = append(s.Groups, port)
			}
		}),
	} {
		if _, err := New(spec, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestNewLeavesTheSpecAlone(t *testing.T) {
	spec := flavor("")
	spec.Groups = []hoststate.RequestGroup{{
		RequesterID: "p", Resources: amounts{"VGPU": 1, "FPGA": 0}, RequiredTraits: []string{"B", "A"},
	}}
	must(t, spec, Options{})
	if g := spec.Groups[0]; len(g.Resources) != 2 || !slices.Equal(g.RequiredTraits, []string{"B", "A"}) {
		t.Errorf("the group became %+v", g)
	}
}
