package topology

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

const threadsTrait = "HW_CPU_HYPERTHREADING"

// Derive works out from flavor and image what Nova's API would put in a RequestSpec. It returns nil
// if they ask for no NUMA cell and no PCI device, and an error for what that API would refuse.
func Derive(req *hoststate.Request, o Options) (*hoststate.TopologyRequest, error) {
	if !mentionsTopology(req.Flavor.ExtraSpecs) && !mentionsTopology(req.Image.Properties) {
		return nil, nil
	}
	a := &asked{flavor: &req.Flavor, specs: req.Flavor.ExtraSpecs, properties: req.Image.Properties}
	want := &hoststate.TopologyRequest{}
	pinned := a.policies(want)
	if want.Cells = a.cells(want.CPUPolicy, pinned); want.Cells == nil {
		*want = hoststate.TopologyRequest{}
	}
	var err error
	if want.PCI, err = a.pciRequests(o.Aliases); err != nil || want.Empty() {
		return nil, err
	}
	return want, nil
}

func mentionsTopology(specs map[string]string) bool {
	for key := range specs {
		if strings.HasPrefix(key, "hw:") || strings.HasPrefix(key, "hw_") {
			for _, start := range [...]string{"cpu_", "numa_", "mem_page", "emulator_", "pmem", "pci_", "locked_"} {
				if strings.HasPrefix(key[3:], start) {
					return true
				}
			}
		} else if key == keyAlias || strings.Contains(key, ":PCPU") || strings.Contains(key, threadsTrait) {
			return true
		}
	}
	return false
}

// asked reads a flavor and an image. It keeps the first error, after which its answers mean nothing.
type asked struct {
	flavor            *hoststate.Flavor
	specs, properties map[string]string
	err               error
}

func (a *asked) refuse(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *asked) both(key string) (flavor, image string) {
	return a.specs["hw:"+key], a.properties["hw_"+key]
}

func (a *asked) choice(key string, allowed ...string) (flavor, image string) {
	flavor, image = a.both(key)
	for _, value := range [...]string{flavor, image} {
		if value != "" && !slices.Contains(allowed, value) {
			a.refuse("%s is %.40q, and must be one of %s", key, value, strings.Join(allowed, ", "))
		}
	}
	return flavor, image
}

func integer(text string) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return int(n), err == nil
}

// policies fills in the three policies, and returns the vCPUs that a mixed instance pins.
func (a *asked) policies(want *hoststate.TopologyRequest) hoststate.CPUSet {
	want.EmulatorPolicy = a.specs["hw:emulator_threads_policy"]
	if !slices.Contains([]string{"", "share", isolate}, want.EmulatorPolicy) {
		a.refuse("hw:emulator_threads_policy is %.40q, and must be share or isolate", want.EmulatorPolicy)
	}
	want.CPUPolicy, want.ThreadPolicy = a.cpuPolicy(want.EmulatorPolicy), a.threadPolicy()

	var realtime, masked hoststate.CPUSet
	if specmatch.IsTrue(a.specs["hw:cpu_realtime"]) {
		flavor, image := a.both("cpu_realtime_mask")
		realtime = a.mask("cpu_realtime_mask", cmp.Or(image, flavor))
		if int64(realtime.Len()) == a.flavor.VCPUs && want.EmulatorPolicy == "" {
			a.refuse("hw:cpu_realtime needs a mask that leaves out a vCPU, or hw:emulator_threads_policy")
		}
	}
	if text := a.specs["hw:cpu_dedicated_mask"]; text != "" {
		if masked = a.mask("hw:cpu_dedicated_mask", text); int64(masked.Len()) == a.flavor.VCPUs {
			a.refuse("hw:cpu_dedicated_mask must leave out a vCPU")
		}
	}
	switch {
	case want.CPUPolicy == mixed:
		if (realtime == nil) == (masked == nil) {
			a.refuse("the mixed CPU policy needs either hw:cpu_dedicated_mask or hw:cpu_realtime")
		}
	case masked != nil:
		a.refuse("hw:cpu_dedicated_mask needs the mixed CPU policy")
	case want.CPUPolicy != dedicated && (want.ThreadPolicy != "" || want.EmulatorPolicy == isolate || realtime != nil):
		a.refuse("a thread policy, the trait %s, isolated emulator threads and realtime need pinned CPUs", threadsTrait)
	}
	return append(masked, realtime...)
}

var (
	cpuResource = regexp.MustCompile(`^resources(?:[1-9][0-9]*)?:([VP]CPU)`)
	threadsKey  = regexp.MustCompile(`^trait(?:[1-9][0-9]*)?:` + threadsTrait)
)

func (a *asked) cpuPolicy(emulatorPolicy string) string {
	flavor, image := a.choice("cpu_policy", shared, dedicated, mixed)
	if flavor == mixed && image == dedicated || flavor == shared && (image == mixed || image == dedicated) {
		a.refuse("the image's CPU policy is %s, and the flavor allows only %s", image, flavor)
	}
	amounts := map[string]int64{}
	for key, value := range a.specs {
		if groups := cpuResource.FindStringSubmatch(key); groups != nil {
			if amount, valid := integer(value); valid {
				amounts[groups[1]] += int64(amount)
			}
		}
	}
	policy, vcpus, pcpus, need := cmp.Or(flavor, image), amounts["VCPU"], amounts["PCPU"], a.flavor.VCPUs
	if emulatorPolicy == isolate {
		need++
	}
	switch {
	case vcpus == 0 && pcpus == 0:
		return policy
	case policy != "" || vcpus != 0 && pcpus != 0:
		a.refuse("only one of a CPU policy, resources:VCPU and resources:PCPU may be given")
	case vcpus != 0:
		return shared
	case pcpus != need:
		a.refuse("resources:PCPU is %d, and must be %d", pcpus, need)
	}
	return dedicated
}

func (a *asked) threadPolicy() string {
	flavor, image := a.choice("cpu_thread_policy", preferThreads, isolate, requireThreads)
	if flavor != "" && flavor != preferThreads && image != "" && image != flavor {
		a.refuse("the image's thread policy is %s, and the flavor allows only %s", image, flavor)
	}
	policy, trait := cmp.Or(flavor, image), ""
	keys := slices.Sorted(maps.Keys(a.specs))
	if at := slices.IndexFunc(keys, threadsKey.MatchString); at >= 0 {
		trait = a.specs[keys[at]]
	} else if a.properties["trait:"+threadsTrait] == required {
		trait = required
	}
	switch {
	case policy != "" && trait != "":
		a.refuse("only one of a thread policy and the trait %s may be given", threadsTrait)
	case trait == "forbidden":
		return isolate
	case trait == required:
		return requireThreads
	}
	return policy
}

// mask reads some of the instance's vCPUs. A list that starts with ^ takes out from all, and an empty one is all.
func (a *asked) mask(name, text string) hoststate.CPUSet {
	if text == "" || strings.HasPrefix(strings.TrimSpace(text), "^") {
		text = fmt.Sprintf("0-%d,%s", a.flavor.VCPUs-1, text)
	}
	set := a.vcpus(name, text)
	if set == nil {
		a.refuse("%s names no vCPU", name)
	}
	return set
}

func (a *asked) vcpus(name, text string) hoststate.CPUSet {
	set, err := hoststate.ParseCPUSet(text)
	if err != nil {
		a.refuse("%s: %w", name, err)
	} else if list := set.List(); list != nil && int64(list[len(list)-1]) >= a.flavor.VCPUs {
		a.refuse("%s names vCPU %d, and the flavor has %d", name, list[len(list)-1], a.flavor.VCPUs)
	}
	return set
}
