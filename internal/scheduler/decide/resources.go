package decide

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
)

// Resources works out what one instance takes, as Nova does for Placement.
func Resources(req *hoststate.Request) (amounts map[string]int64, warnings []string) {
	flavor, size := &req.Flavor, req.Size()
	amounts = map[string]int64{}
	set := func(class string, amount int64) {
		if amount == 0 {
			delete(amounts, class)
		} else {
			amounts[class] = amount
		}
	}
	set(hoststate.ClassVCPU, size.VCPUs)
	set(hoststate.ClassMemoryMB, size.MemoryMB)
	set(hoststate.ClassDiskGB, size.DiskGB)
	for key, value := range flavor.ExtraSpecs {
		class, isResource := strings.CutPrefix(key, "resources:")
		if !isResource {
			continue
		}
		if amount, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32); err == nil && amount >= 0 {
			set(class, amount)
		} else {
			warnings = append(warnings,
				fmt.Sprintf("extra spec %s is ignored, as in Nova: %q is not an amount", key, value))
		}
	}
	if novaonly.PinsCPUs(req) {
		// Nova takes these from PCPU, or from VCPU on hosts that report none.
		delete(amounts, hoststate.ClassVCPU)
	}
	return amounts, warnings
}
