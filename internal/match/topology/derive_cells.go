package topology

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/specmatch"
)

const maxGuestCells = 128

// cells divides the instance, or returns nil if nothing asks for a NUMA topology.
func (a *asked) cells(policy string, pinned hoststate.CPUSet) (cells []hoststate.GuestCell) {
	count, pageSizeKB := a.cellCount(), a.pageSize()
	a.checkLockedMemory()
	if count == 0 && pageSizeKB == 0 && policy != dedicated && policy != mixed &&
		strings.Trim(a.specs["hw:pmem"], ", \t") == "" {
		return nil
	}
	count = max(count, 1)
	if a.flavor.VCPUs > hoststate.MaxCPU+1 || a.flavor.MemoryMB > math.MaxInt32 {
		a.refuse("a NUMA topology has at most %d vCPUs and %d MiB", hoststate.MaxCPU+1, math.MaxInt32)
	}
	cpuLists, memories := a.perCell("numa_cpus"), a.perCell("numa_mem")
	even := cpuLists == nil && memories == nil
	switch {
	case even && (a.flavor.VCPUs%int64(count) != 0 || a.flavor.MemoryMB%int64(count) != 0):
		a.refuse("%d vCPUs and %d MiB do not divide among %d NUMA cells", a.flavor.VCPUs, a.flavor.MemoryMB, count)
	case !even && (len(cpuLists) != count || len(memories) != count):
		a.refuse("numa_cpus.N and numa_mem.N must both be given for each of %d NUMA cells", count)
	}
	var assigned hoststate.CPUSet
	var cpus, memoryMB int64
	for id := 0; id < count && a.err == nil; id++ {
		cell := hoststate.GuestCell{ID: id, MemoryMB: a.flavor.MemoryMB / int64(count), PageSizeKB: pageSizeKB}
		var vcpus []int
		if each := int(a.flavor.VCPUs) / count; even {
			for cpu := range each {
				vcpus = append(vcpus, id*each+cpu)
			}
		} else if amount, valid := integer(memories[id]); valid && amount >= 0 {
			vcpus, cell.MemoryMB = a.vcpus("numa_cpus", cpuLists[id]).List(), int64(amount)
		} else {
			a.refuse("numa_mem.%d is %.40q, and must be a number of MiB", id, memories[id])
		}
		for _, cpu := range vcpus {
			if policy == dedicated || pinned.Has(cpu) {
				cell.Dedicated++
			} else {
				cell.Shared++
			}
		}
		assigned, cpus, memoryMB = assigned.With(vcpus...), cpus+int64(len(vcpus)), memoryMB+cell.MemoryMB
		cells = append(cells, cell)
	}
	if cpus != a.flavor.VCPUs || int64(assigned.Len()) != cpus || memoryMB != a.flavor.MemoryMB {
		a.refuse("the NUMA cells must hold each of %d vCPUs once, and %d MiB in all", a.flavor.VCPUs, a.flavor.MemoryMB)
	}
	return cells
}

// cellCount is 0 if none is given.
func (a *asked) cellCount() int {
	flavor, image := a.both("numa_nodes")
	if flavor != "" && image != "" && image != "0" {
		a.refuse("the flavor and the image both give numa_nodes")
	}
	text := cmp.Or(flavor, image)
	count, valid := integer(text)
	if text != "" && (!valid || count < 1 || count > maxGuestCells || flavor != "" && flavor != strconv.Itoa(count)) {
		a.refuse("numa_nodes is %.40q, and must be a number from 1 to %d", text, maxGuestCells)
		return 0
	}
	return count
}

// perCell reads key.0, key.1 and so on, from the flavor or else the image.
func (a *asked) perCell(key string) []string {
	read := func(specs map[string]string, prefix string) (values []string) {
		for id := range maxGuestCells {
			value, given := specs[prefix+key+"."+strconv.Itoa(id)]
			if !given {
				break
			}
			values = append(values, value)
		}
		return values
	}
	flavor, image := read(a.specs, "hw:"), read(a.properties, "hw_")
	if flavor != nil && image != nil {
		a.refuse("the flavor and the image both give %s", key)
	}
	return append(flavor, image...)
}

// pageSize lets the image choose only where the flavor says large or any.
func (a *asked) pageSize() int64 {
	flavor, image := a.both("mem_page_size")
	size := a.parsePageSize(flavor)
	if image == "" {
		return size
	}
	if size != hoststate.PagesAny && size != hoststate.PagesLarge {
		a.refuse("the image names a page size, and the flavor's is neither large nor any")
	}
	return a.parsePageSize(image)
}

var sizeWithUnit = regexp.MustCompile(`^\+?(\d*\.?\d+)(?:([KMGT])i?)?(b|bit|B)$`)

func (a *asked) parsePageSize(text string) int64 {
	named := map[string]int64{
		"": 0, "small": hoststate.PagesSmall, "large": hoststate.PagesLarge, "any": hoststate.PagesAny,
	}
	if size, found := named[text]; found {
		return size
	}
	if size, err := strconv.ParseUint(text, 10, 40); err == nil {
		return int64(size)
	}
	if groups := sizeWithUnit.FindStringSubmatch(text); groups != nil {
		bytes, _ := strconv.ParseFloat(groups[1], 64)
		if groups[2] != "" {
			bytes = math.Ldexp(bytes, 10*(1+strings.Index("KMGT", groups[2])))
		}
		if groups[3] != "B" {
			bytes /= 8
		}
		if bytes < 1<<50 {
			return int64(math.Ceil(bytes)) / 1024
		}
	}
	a.refuse("mem_page_size is %.40q, and must be small, large, any or a size such as 2MB", text)
	return 0
}

func (a *asked) checkLockedMemory() {
	flavor, image := a.both("locked_memory")
	if flavor != "" && image != "" && specmatch.IsTrue(flavor) != specmatch.IsTrue(image) {
		a.refuse("the flavor and the image differ on locked_memory")
	}
	if specmatch.IsTrue(cmp.Or(flavor, image)) && cmp.Or(a.both("mem_page_size")) == "" {
		a.refuse("locked_memory needs mem_page_size")
	}
}
