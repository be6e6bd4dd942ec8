package allocation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/hoststate"
)

func provider(id, parent string, totals amounts, traits ...string) hoststate.Provider {
	p := hoststate.Provider{ID: id, ParentID: parent, Traits: traits, Inventories: map[string]hoststate.Inventory{}}
	for class, total := range totals {
		p.Inventories[class] = hoststate.Inventory{
			Resource: hoststate.Resource{Total: total, AllocationRatio: 1}, MinUnit: 1, StepSize: 1,
		}
	}
	return p
}

func root(traits ...string) hoststate.Provider {
	return provider("root", "", amounts{"VCPU": 8, "MEMORY_MB": 4096, "DISK_GB": 100}, traits...)
}

func stocked(p hoststate.Provider, class string, change func(*hoststate.Inventory)) hoststate.Provider {
	inventory := p.Inventories[class]
	inventory.AllocationRatio = 1
	change(&inventory)
	p.Inventories[class] = inventory
	return p
}

func sharedDisk() hoststate.Provider {
	p := provider("nfs", "", amounts{"DISK_GB": 1000})
	p.Shared = true
	return p
}

func gpu(id string, count int64, traits ...string) hoststate.Provider {
	return provider(id, "root", amounts{"VGPU": count}, traits...)
}

func host(providers ...hoststate.Provider) *hoststate.Host {
	return &hoststate.Host{ProviderID: "root", Enabled: true, Providers: providers, Membership: &hoststate.Membership{}}
}

// outcome is each candidate's providers, in order of suffix, or else the reason.
func outcome(r *Request, h *hoststate.Host) string {
	var all []string
	for a := range r.Candidates(h) {
		var ids []string
		for _, suffix := range slices.Sorted(maps.Keys(a.Mappings)) {
			ids = append(ids, strings.Join(a.Mappings[suffix], "+"))
		}
		all = append(all, strings.Join(ids, ","))
	}
	switch {
	case !r.Passes(h):
		all = append(all, r.Reason(h))
	case !r.Exact(h):
		all = append(all, "inexact")
	}
	return strings.Join(all, " ")
}

func TestCandidates(t *testing.T) {
	const two = "resources1:VGPU=1 resources2:VGPU=1 group_policy="
	disabled := host(root(hoststate.TraitDisabled))
	disabled.Enabled = false
	for _, c := range []struct {
		specs string
		host  *hoststate.Host
		want  string
	}{
		{"", host(root()), "root"},
		{"", host(), "inexact"},
		{"", disabled, "has the forbidden trait COMPUTE_STATUS_DISABLED"},
		{"", host(root(), sharedDisk()), "root nfs+root"},
		{"resources:DISK_GB=101", host(root(), sharedDisk()), "nfs+root"},
		{"resources:DISK_GB=1001", host(root(), sharedDisk()), "needs 1001 DISK_GB, has 1000 usable"},
		{"", host(stocked(root(), "VCPU", func(i *hoststate.Inventory) { i.Used = 7 })), "needs 2 VCPU, has 1 usable"},
		{"", host(stocked(root(), "VCPU", func(i *hoststate.Inventory) { i.MaxUnit = 1 })),
			"needs 2 VCPU, has 1 usable"},
		{"resources:VCPU=9", host(stocked(root(), "VCPU", func(i *hoststate.Inventory) {
			i.MaxUnit, i.AllocationRatio = 99, 2
		})), "root"},
		{"", host(stocked(root(), "DISK_GB", func(i *hoststate.Inventory) { i.StepSize = 4 })),
			"needs 10 DISK_GB, gives at least 1 in steps of 4"},
		{"trait:CUSTOM_A=required", host(root(), gpu("a", 1, "CUSTOM_A")), "lacks the trait CUSTOM_A"},
		{"trait:CUSTOM_A=required resources:VGPU=1", host(root(), gpu("b", 1), gpu("a", 1, "CUSTOM_A")), "root+a"},
		{"trait:CUSTOM_A=forbidden", host(root("CUSTOM_A")), "has the forbidden trait CUSTOM_A"},
		{"resources1:VGPU=1 trait1:CUSTOM_A=required", host(root("CUSTOM_A"), gpu("a", 1)),
			"lacks the trait CUSTOM_A, for request group 1"},
		{two + "none", host(root(), gpu("a", 2), gpu("b", 1)), "root,a,a root,a,b root,b,a"},
		{two + "isolate", host(root(), gpu("a", 2), gpu("b", 1)), "root,a,b root,b,a"},
		{two + "none", host(root(), gpu("a", 1)), "needs 2 VGPU for all request groups, has 1 usable"},
		{two + "isolate", host(root(), gpu("a", 2)),
			"has no set of providers that serves all 3 request groups, with group_policy=isolate"},
		{"hw:tpm_version=2.0", host(root("COMPUTE_SECURITY_TPM_2_0")), "root"},
		{"hw:tpm_version=2.0", host(root("COMPUTE_SECURITY_TPM_2_0", "COMPUTE_SECURITY_TPM_CRB")),
			"lacks the trait COMPUTE_SECURITY_TPM_TIS"},
		{"hw:tpm_version=2.0", host(root("COMPUTE_SECURITY_TPM_2_0", tpmSecretPrefix+"HOST")),
			"lacks the trait " + tpmSecretPrefix + "USER"},
	} {
		if got := outcome(must(t, flavor(c.specs), Options{}), c.host); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.specs, got, c.want)
		}
	}
}

func TestFallbackComesLast(t *testing.T) {
	both := host(stocked(root(), "PCPU", func(i *hoststate.Inventory) { i.Total = 4 }))
	r := must(t, flavor("hw:cpu_policy=dedicated"), Options{PCPUFallback: true})
	got := slices.Collect(r.Candidates(both))
	if len(got) != 2 || got[0].Resources["root"]["PCPU"] != 2 || got[1].Resources["root"]["VCPU"] != 2 {
		t.Fatalf("got %v", got)
	}
	r.Offer("root", []hoststate.Allocation{got[1], got[0]})
	if offered := slices.Collect(r.Candidates(both)); fmt.Sprint(offered) != fmt.Sprint(got) {
		t.Errorf("offers come as %v", offered)
	}
	r = must(t, flavor("hw:cpu_policy=dedicated"), Options{})
	if got := outcome(r, host(root())); got != "needs 2 PCPU, has 0 usable" {
		t.Errorf("without the fallback: %s", got)
	}
}

func TestPCIDevicesAreNovasOwn(t *testing.T) {
	spec := flavor("")
	spec.Groups = []hoststate.RequestGroup{
		{RequesterID: "0c5ea4f2-6a3b-4f0e-9d55-3a5b7e1c2d90-0", Resources: amounts{"VGPU": 1}},
	}
	r := must(t, spec, Options{})
	if got := outcome(r, host(root(traitOwnerNova), gpu("a", 1), gpu("b", 1, traitOwnerNova))); got != "root,b" {
		t.Errorf("a host that marks its devices: %s", got)
	}
	if got := outcome(r, host(root(), gpu("a", 1))); got != "root,a" {
		t.Errorf("a host that does not: %s", got)
	}
}

func TestIsolatedAggregates(t *testing.T) {
	h := host(root("CUSTOM_A"))
	h.Aggregates = []*hoststate.Aggregate{{Metadata: pairs("trait:CUSTOM_A=required trait:CUSTOM_B=no")}}
	for specs, want := range map[string]string{
		"": "is set aside for requests with trait:CUSTOM_A=required", "trait:CUSTOM_A=required": "root",
	} {
		if got := outcome(must(t, flavor(specs), Options{IsolatedAggregates: true}), h); got != want {
			t.Errorf("%q: %s", specs, got)
		}
	}
}

func TestOffers(t *testing.T) {
	spec := flavor("")
	spec.MemberOf = [][]string{{"only-in-placement"}}
	r, h := must(t, spec, Options{}), host(root())
	expect := func(want string) {
		t.Helper()
		if got := outcome(r, h); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	expect("inexact")
	if got := r.Queries("root")[0].Get("in_tree"); got != "root" {
		t.Errorf("in_tree = %q", got)
	}
	r.Offer("root", slices.Collect(must(t, flavor(""), Options{}).Candidates(h)))
	expect("root")
	stocked(h.Providers[0], "VCPU", func(i *hoststate.Inventory) { i.Used = 7 })
	expect("needs 2 VCPU, has 1 usable")

	h = host(root(), sharedDisk())
	r = must(t, spec, Options{})
	expect("inexact")
	if r.Queries("root")[0].Has("in_tree") {
		t.Error("in_tree would rule the shared disk out")
	}
	r.OfferAll(nil)
	expect("is not among Placement's candidates")
}

func TestTheSearchIsBounded(t *testing.T) {
	specs, h := "group_policy=none", host(root())
	for i := range 12 {
		specs += fmt.Sprintf(" resources%d:VGPU=2", i)
		if i > 0 {
			h.Providers = append(h.Providers, gpu(fmt.Sprint(i), 3))
		}
	}
	if got := outcome(must(t, flavor(specs), Options{}), h); got != "inexact" {
		t.Errorf("12 groups on 11 devices: %s", got)
	}
}

func TestPassesDoesNotAllocate(t *testing.T) {
	r := must(t, flavor("resources1:VGPU=1 resources2:VGPU=1 group_policy=isolate"), Options{IsolatedAggregates: true})
	h := host(root(), gpu("a", 1), gpu("b", 1))
	if n := testing.AllocsPerRun(10, func() { r.Passes(h) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkPasses(b *testing.B) {
	for name, specs := range map[string]string{
		"plain": "", "trait": "trait:CUSTOM_30=required",
		"devices": "resources1:VGPU=1 resources2:VGPU=1 group_policy=isolate",
	} {
		hosts := make([]*hoststate.Host, 5000)
		for i := range hosts {
			var traits []string
			for j := range 60 {
				traits = append(traits, fmt.Sprint("CUSTOM_", j))
			}
			if hosts[i] = host(root(traits...)); name == "devices" {
				hosts[i].Providers = append(hosts[i].Providers, gpu("a", 1), gpu("b", 1))
			}
		}
		r := must(b, flavor(specs), Options{})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !r.Passes(hosts[i%len(hosts)]) {
					b.Fatal("a host fails")
				}
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	spec := flavor("")
	for b.Loop() {
		must(b, spec, Options{})
	}
}
