package selection_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/selection"
)

// unevenCloud has hosts of growing size, of which every second is too small for 100 MB.
func unevenCloud(t cleaner, size int) *cloud {
	hosts := make([]hoststate.Host, size)
	for i := range hosts {
		hosts[i] = host(fmt.Sprint("node", i), int64(50+i%2*(1000+i)))
	}
	return newCloud(t, nil, hosts...)
}

func TestShadowSaysWhyInACloudOfAnySizeAndExplainsFewHosts(t *testing.T) {
	for _, size := range []int{4, 2000} {
		for _, test := range []struct {
			memoryMB           int64
			choice, cause, why string
		}{
			{100, "node1", "RAMWeigher", "RAMWeigher gives it the largest lead"},
			{100, fmt.Sprint("node", size-2), "RamFilter", "100 MB"},
			{9000, fmt.Sprint("node", size-2), "RamFilter", "9000 MB"},
		} {
			t.Run(fmt.Sprint(size, test), func(t *testing.T) {
				t.Parallel()
				c := unevenCloud(t, size)
				c.allocate("vm", on(test.choice, 10))
				_, err := selection.Shadow{Selector: c.Selector, Compared: func(string) {}}.Select(t.Context(), c.call(test.memoryMB, "vm"))
				require.ErrorIs(t, err, selection.ErrAbandoned)

				record := decisions.NewRecord(c.outcomes[0])
				assert.Equal(t, test.cause, record.Shadow.Cause)
				assert.Contains(t, record.Shadow.Why, test.why)
				explained := 0
				for _, v := range c.outcomes[0].Decision.Hosts {
					if v.Reason != "" || v.Weights != nil {
						explained++
					}
				}
				assert.Less(t, explained, 50)
			})
		}
	}
}
