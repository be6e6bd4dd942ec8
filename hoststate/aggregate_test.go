package hoststate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHugeOverrideCountsAsTheLargestThatCanBeSummed(t *testing.T) {
	for text, want := range map[string]float64{"1e308": 1e100, "-1.7e308": -1e100, "1e9": 1e9} {
		m := Membership{Aggregates: []*Aggregate{{Metadata: map[string]string{"ram_weight_multiplier": text}}}}
		value, set := m.Override("ram_weight_multiplier")
		assert.True(t, set, text)
		assert.Equal(t, want, value, text)
	}
}
