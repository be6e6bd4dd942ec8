package hoststate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestResourceRoom(t *testing.T) {
	for name, test := range map[string]struct {
		resource Resource
		want     int64
	}{
		"reserve before ratio, floored": {Resource{Total: 10, Reserved: 3, Used: 4, AllocationRatio: 1.5}, 6},
		"never more than the total":     {Resource{Total: 10, AllocationRatio: 4}, 10},
		"nor than the largest unit":     {Resource{Total: 10, AllocationRatio: 4, MaxUnit: 2}, 2},
		"over capacity":                 {Resource{Total: 10, Used: 12, AllocationRatio: 1}, -2},
		"huge ratio":                    {Resource{Total: 10, AllocationRatio: 1e300}, 10},
	} {
		assert.Equal(t, test.want, test.resource.Room(), name)
	}
}

func TestOverrideIsTheSmallestUnlessOneIsNoNumber(t *testing.T) {
	m := newMembership([]*Aggregate{
		{Metadata: map[string]string{"good": "2", "bad": "1", "tenant": "a, b"}},
		{Metadata: map[string]string{"good": " 1.5", "bad": "x", "tenant": "b"}},
	}, "nova")
	value, set := m.Override("good")
	assert.True(t, set)
	assert.Equal(t, 1.5, value)
	for _, key := range []string{"bad", "absent"} {
		_, set = m.Override(key)
		assert.False(t, set, key)
	}
	assert.Equal(t, []string{"a", "b"}, m.Metadata["tenant"])
	assert.Equal(t, []string{"nova"}, m.Zones)
}
