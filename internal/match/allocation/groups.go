package allocation

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

const classPCPU = "PCPU"

var (
	groupKey     = regexp.MustCompile(`^(resources|trait)([\w-]{0,64}):(.*)$`)
	notInAName   = regexp.MustCompile(`[^0-9A-Za-z]+`)
	knownClasses = strings.Fields(`VCPU MEMORY_MB DISK_GB PCI_DEVICE SRIOV_NET_VF NUMA_SOCKET NUMA_CORE NUMA_THREAD
		NUMA_MEMORY_MB IPV4_ADDRESS VGPU VGPU_DISPLAY_HEAD NET_BW_EGR_KILOBIT_PER_SEC NET_BW_IGR_KILOBIT_PER_SEC PCPU
		MEM_ENCRYPTION_CONTEXT FPGA PGPU NET_PACKET_RATE_KILOPACKET_PER_SEC NET_PACKET_RATE_EGR_KILOPACKET_PER_SEC
		NET_PACKET_RATE_IGR_KILOPACKET_PER_SEC`)
)

// groups holds request groups by suffix. The unnumbered group's is "".
type groups map[string]*hoststate.RequestGroup

func (gs groups) get(suffix string) *hoststate.RequestGroup {
	if gs[suffix] == nil {
		gs[suffix] = &hoststate.RequestGroup{RequesterID: suffix, Resources: map[string]int64{}}
	}
	return gs[suffix]
}

// mention reports whether any group names the class. An amount of 0 counts: it turns the flavor's own off.
func (gs groups) mention(class string) bool {
	for _, g := range gs {
		if _, named := g.Resources[class]; named {
			return true
		}
	}
	return false
}

// flavorGroups returns the groups that the extra specs spell out. Like Nova, it skips what it cannot read.
func flavorGroups(specs map[string]string) groups {
	gs := groups{}
	for key, value := range specs {
		match := groupKey.FindStringSubmatch(key)
		if match == nil {
			continue
		}
		g, name := gs.get(match[2]), match[3]
		if match[1] == "trait" {
			addTrait(g, name, value)
			continue
		}
		amount, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
		if (err == nil || amount == math.MaxInt64) && amount >= 0 &&
			(strings.HasPrefix(name, "CUSTOM_") || slices.Contains(knownClasses, name)) {
			g.Resources[name] = amount
		}
	}
	return gs
}

func addTrait(g *hoststate.RequestGroup, trait, need string) {
	switch need {
	case "required":
		g.RequiredTraits = append(g.RequiredTraits, trait)
	case "forbidden":
		g.ForbiddenTraits = append(g.ForbiddenTraits, trait)
	}
}

// complete adds what the image, the ports and devices, and the flavor's size and settings ask for.
func (gs groups) complete(spec Spec, pinning bool) error {
	req, main := spec.Request, gs.get("")
	for key, value := range req.Image.Properties {
		if trait, isTrait := strings.CutPrefix(key, "trait:"); isTrait && value == "required" {
			addTrait(main, trait, value)
		}
	}
	if pinning {
		addPinning(main, req)
	}
	for _, g := range spec.Groups {
		if gs[g.RequesterID] != nil {
			return fmt.Errorf("the request group %.64q has no name of its own", g.RequesterID)
		}
		g.Resources = maps.Clone(g.Resources)
		gs[g.RequesterID] = &g
	}

	flavor := &req.Flavor
	if !gs.mention(hoststate.ClassVCPU) && !gs.mention(classPCPU) {
		main.Resources[hoststate.ClassVCPU] = flavor.VCPUs
	}
	if !gs.mention(hoststate.ClassMemoryMB) {
		main.Resources[hoststate.ClassMemoryMB] = flavor.MemoryMB
	}
	if !gs.mention(hoststate.ClassDiskGB) {
		main.Resources[hoststate.ClassDiskGB] = req.Size().DiskGB
	}
	if isOn(req, "hw:mem_encryption") {
		main.Resources["MEM_ENCRYPTION_CONTEXT"] = 1
	}
	namespaces := map[string]int64{}
	for label := range strings.SplitSeq(flavor.ExtraSpecs["hw:pmem"], ",") {
		if label = strings.TrimSpace(label); label != "" {
			namespaces["CUSTOM_"+strings.ToUpper(notInAName.ReplaceAllString("PMEM_NAMESPACE_"+label, "_"))]++
		}
	}
	maps.Copy(main.Resources, namespaces)
	main.RequiredTraits = append(main.RequiredTraits, impliedTraits(req)...)
	main.MemberOf, main.ForbiddenAggregates = spec.MemberOf, spec.ForbiddenAggregates
	return nil
}

// addPinning asks for PCPU in place of the VCPU that are pinned.
func addPinning(g *hoststate.RequestGroup, req *hoststate.Request) {
	if policy := cpuPolicy(req); policy == "dedicated" || policy == "mixed" {
		pinned := req.Flavor.VCPUs
		if policy == "mixed" {
			g.Resources[hoststate.ClassVCPU] = int64(req.Topology.SharedCPUs())
			pinned -= g.Resources[hoststate.ClassVCPU]
		}
		if req.Flavor.ExtraSpecs["hw:emulator_threads_policy"] == "isolate" {
			pinned++
		}
		g.Resources[classPCPU] = pinned
	}
	switch setting(req, "hw:cpu_thread_policy") {
	case "isolate":
		addTrait(g, traitHyperthreading, "forbidden")
	case "require":
		addTrait(g, traitHyperthreading, "required")
	}
}

func cpuPolicy(req *hoststate.Request) string { return setting(req, "hw:cpu_policy") }

// setting returns an extra spec, or else the image property that has an underscore for its colon.
// Nova's API has refused a flavor and an image that contradict each other.
func setting(req *hoststate.Request, key string) string {
	if value := req.Flavor.ExtraSpecs[key]; value != "" || len(req.Image.Properties) == 0 {
		return value
	}
	return req.Image.Properties[strings.Replace(key, ":", "_", 1)]
}

func isOn(req *hoststate.Request, key string) bool { return specmatch.IsTrue(setting(req, key)) }
