package allocation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

// Taking the first candidate until there is none takes what was asked each time, and overfills no provider.
func TestCandidatesFillAHostWithoutOverfillingIt(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		size := func(most int64) int64 { return rapid.Int64Range(1, most).Draw(rt, "size") }
		h := host(root())
		for i := range size(4) {
			h.Providers = append(h.Providers, gpu(fmt.Sprint(i), size(6)))
		}
		h.Providers = append(h.Providers, sharedDisk())
		specs := fmt.Sprintf("resources:DISK_GB=%d resources:VGPU=%d group_policy=%s",
			size(120), size(2)-1, []string{"none", "isolate"}[size(2)-1])
		for i := range size(3) {
			specs += fmt.Sprintf(" resources%d:VGPU=%d", i, size(3))
		}
		r := must(t, flavor(specs), Options{})
		for r.Passes(h) {
			require.True(rt, r.Exact(h))
			candidates, sum := slices.Collect(r.Candidates(h)), amounts{}
			require.NotEmpty(rt, candidates)
			for id, taken := range candidates[0].Resources {
				for class, amount := range taken {
					stocked(h.Providers[find(h, id)], class, func(i *hoststate.Inventory) {
						i.Used, sum[class] = i.Used+amount, sum[class]+amount
						require.LessOrEqual(rt, i.Used, i.Total)
					})
				}
			}
			require.Equal(rt, r.Resources(), sum)
		}
		require.Empty(rt, slices.Collect(r.Candidates(h)))
		require.Regexp(rt, `^(needs \d+|has no set of providers)`, r.Reason(h))
	})
}
