package trace

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
)

// Spec says what trace to make up. Equal specs give equal files.
type Spec struct {
	Seed     uint64
	Requests int
	// VolumePercent is the share of the batches whose instances each want a new volume.
	VolumePercent int
}

const (
	step = 300
	span = 3 * 24 * 3600
)

// sizes has each size as often as it is to be drawn.
var sizes = []Size{
	{1, 2048, 10}, {1, 2048, 10}, {1, 2048, 10}, {1, 2048, 10}, {2, 4096, 20}, {2, 4096, 20}, {2, 4096, 20},
	{4, 8192, 40}, {4, 8192, 40}, {8, 16384, 40}, {4, 32768, 40},
}

// Generate writes a synthetic trace of about three days. Batches of equal
// instances arrive at random; most are small and short-lived, and one in 20
// stays, so that a cloud fills up. It is modelled on no real cloud.
func Generate(to io.Writer, spec Spec) error {
	random := rand.New(rand.NewPCG(spec.Seed, 0))
	w := bufio.NewWriter(to)
	fmt.Fprintln(w, "arrival_s,batch,vcpus,ram_mib,life_min_s,life_max_s,disk_gb,volume_gb,volume_type,locality")
	var now float64
	for number, left := 0, spec.Requests; left > 0; number++ {
		size, count := sizes[random.IntN(len(sizes))], min(1+int(random.ExpFloat64()*2), left)
		life := strconv.Itoa(step * int(math.Ceil(12*math.Exp(1.5*random.NormFloat64()))))
		if random.IntN(20) == 0 {
			life = ""
		}
		volume := ",,"
		if random.IntN(100) < spec.VolumePercent {
			volume = fmt.Sprintf("%d,,%s",
				25<<random.IntN(5), [...]string{"best-effort", "best-effort", "strict-local"}[random.IntN(3)])
		}
		for range count {
			fmt.Fprintf(w, "%d,%d,%d,%d,%s,%s,%d,%s\n",
				int(now/step)*step, number, size.VCPUs, size.MemoryMB, life, life, size.DiskGB, volume)
		}
		left -= count
		now += random.ExpFloat64() * float64(count) * span / float64(spec.Requests)
	}
	return w.Flush()
}
