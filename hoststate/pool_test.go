package hoststate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPoolRoom(t *testing.T) {
	infinite, unknown := Capacity{Kind: CapacityInfinite}, Capacity{Kind: CapacityUnknown}
	thin := Pool{Total: GB(105), Free: GB(7.01), ProvisionedGB: 50, ReservedPercent: 10, Thin: true, OverSubscription: 20}
	for name, test := range map[string]struct {
		pool  Pool
		thick bool
		want  Capacity
	}{
		"nothing reported":         {Pool{}, false, Capacity{}},
		"null free":                {Pool{Total: GB(100)}, false, Capacity{}},
		"infinite free":            {Pool{Total: GB(0), Free: infinite, ReservedPercent: 5}, false, infinite},
		"unknown free":             {Pool{Total: unknown, Free: unknown}, true, unknown},
		"worded total":             {Pool{Total: infinite, Free: GB(1)}, false, infinite},
		"worded total and reserve": {Pool{Total: unknown, Free: GB(100), ReservedPercent: 1}, false, GB(0)},
		"total of zero":            {Pool{Total: GB(0), Free: GB(100)}, false, GB(0)},
		"thin, reserve floored":    {thin, false, GB(95*20 - 50)},
		"thick request, thin pool": {thin, true, GB(7.01)},
		"thick, bound by promises": {
			Pool{Total: GB(100), Free: GB(90), ProvisionedGB: 60, ReservedPercent: 10, OverSubscription: 20}, false, GB(30),
		},
		"exact fit despite floats": {
			Pool{Total: GB(100), Free: GB(1), ProvisionedGB: 105, Thin: true, OverSubscription: 1.15}, false, GB(10),
		},
		"ratio below one":        {Pool{Total: GB(100), Free: GB(100), Thin: true, OverSubscription: 0.5}, false, GB(0)},
		"claims take free space": {Pool{Total: GB(100), Free: GB(20), HeldGB: 15}, false, GB(5)},
		"claims take thin room": {
			Pool{Total: GB(100), Free: GB(20), HeldGB: 15, Thin: true, OverSubscription: 2}, false, GB(185),
		},
		"closed": {Pool{Total: infinite, Free: infinite, Closed: "disabled"}, false, GB(0)},
		"limits": {Pool{ProvisionedGB: 30, HeldGB: 5, Limits: &PoolLimits{PromiseGB: 200}}, true, GB(165)},
	} {
		assert.Equal(t, test.want, test.pool.Room(test.thick), name)
	}
}

func TestRoomRoundsAsCinderDoes(t *testing.T) {
	thin := Pool{Total: GB(16), Free: GB(1), ProvisionedGB: 14.004, Thin: true, OverSubscription: 1}
	assert.Less(t, thin.Room(false).GB, 2.0)
	thick := Pool{Total: GB(16), Free: GB(0.995)}
	assert.Equal(t, GB(0.99), thick.Room(true))
	thick.Free = GB(0.996)
	assert.Equal(t, GB(1), thick.Room(true))
}
