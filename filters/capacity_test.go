package filters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func TestCapacityFilter(t *testing.T) {
	pool := func(name string, free float64) hoststate.Pool {
		return hoststate.Pool{Name: name, Total: hoststate.GB(100), Free: hoststate.GB(free)}
	}
	thin, ceph := pool("thin@lvm#1", 10), pool("ctl@rbd#rbd", 100)
	thin.Thin, thin.OverSubscription = true, 2
	ceph.Protocol, ceph.Capabilities = "ceph", map[string]any{"volume_backend_name": "rbd"}
	cloud := hoststate.Cloud{Hosts: named("bare", "one", "thin", "two"), Pools: []hoststate.Pool{
		pool("one@lvm#1", 60), pool("two@lvm#1", 40), pool("two@lvm#2", 40), thin, ceph,
	}}
	creating := func(sizes ...float64) (req request) {
		for _, size := range sizes {
			req.Volumes = append(req.Volumes, hoststate.VolumeRequest{SizeGB: size, Locality: hoststate.StrictLocal})
		}
		return req
	}
	onCeph := creating(50)
	onCeph.Volumes[0].Type = &hoststate.VolumeType{ExtraSpecs: texts{"volume_backend_name": "rbd"}}
	run(t, Capacity, cloud, map[string]scenario{
		"no volume":   {},
		"best effort": {req: request{Volumes: []hoststate.VolumeRequest{{SizeGB: 500, Locality: hoststate.BestEffort}}}},
		"never the sum of two pools": {req: creating(60), pass: []string{"one", "thin"}, reasons: texts{
			"two": "needs 60 GB in one pool, the largest room is 40 GB", "bare": "has no local storage pool",
		}},
		"together":            {req: creating(40, 40), pass: []string{"thin", "two"}},
		"thin pool too full":  {options: Options{MaxThinFillPercent: 80}, req: creating(60), pass: []string{"one"}},
		"only shared storage": {req: onCeph, pass: []string{"bare", "one", "thin", "two"}},
	})

	s, req := snapshot(&cloud), creating(60)
	check, err := prepare(t, Capacity, Options{}, &req, s)
	require.NoError(t, err)
	amount, unit := check.(Measurer).Lacks(s.Host("two"))
	assert.Equal(t, []any{20.0, "GB of pool space"}, []any{amount, unit})
}
