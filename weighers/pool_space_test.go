package weighers

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestPoolSpaceWeigher(t *testing.T) {
	type volumes = []hoststate.VolumeRequest
	cloud := hoststate.Cloud{Hosts: []hoststate.Host{{Name: "a"}, {Name: "b"}, {Name: "c"}}, Pools: []hoststate.Pool{
		{Name: "a@lvm#1", Total: hoststate.GB(100), Free: hoststate.GB(30), Capabilities: map[string]any{"tier": "fast"}},
		{Name: "a@lvm#2", Total: hoststate.GB(100), Free: hoststate.GB(50)},
		{Name: "b@lvm#1", Total: hoststate.GB(100), Free: hoststate.Capacity{Kind: hoststate.CapacityInfinite}},
	}}
	fast := &hoststate.VolumeType{ExtraSpecs: map[string]string{"tier": "fast"}}
	for name, c := range map[string]struct {
		volumes volumes
		want    string
	}{
		"no volume":       {nil, "[]"},
		"existing volume": {volumes{{Existing: &hoststate.Volume{}}}, "[]"},
		"a volume that follows": {
			volumes{{SizeGB: 1}, {Existing: &hoststate.Volume{SizeGB: 2, Follows: true}, Type: fast}}, "[30 NaN NaN]",
		},
		"locality off":              {volumes{{SizeGB: 1, Locality: hoststate.LocalityDisabled}}, "[]"},
		"best pool, not the sum":    {volumes{{SizeGB: 1}}, "[50 NaN NaN]"},
		"the largest volume's type": {volumes{{SizeGB: 1}, {SizeGB: 2, Type: fast}}, "[30 NaN NaN]"},
	} {
		scorer := prepare(t, "PoolSpaceWeigher", Options{}, hoststate.Request{Volumes: c.volumes})
		assert.Equal(t, c.want, fmt.Sprint(scores(t, scorer, cloud)), name)
	}
}
