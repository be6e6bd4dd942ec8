package weighers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestSoftGroupWeighers(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []hoststate.Host{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	for _, c := range []struct {
		weigher string
		group   *hoststate.Group
		want    []float64
	}{
		{SoftAffinity, nil, nil},
		{SoftAffinity, &hoststate.Group{Policy: hoststate.Affinity}, nil},
		{SoftAffinity, &hoststate.Group{Policy: hoststate.SoftAffinity}, []float64{2, 0, 1}},
		{SoftAntiAffinity, &hoststate.Group{Policy: hoststate.SoftAffinity}, nil},
		{SoftAntiAffinity, &hoststate.Group{Policy: hoststate.SoftAntiAffinity}, []float64{-2, 0, -1}},
	} {
		scorer := prepare(t, c.weigher, Options{}, hoststate.Request{Group: c.group, GroupHosts: map[int]int{0: 2, 2: 1}})
		assert.Equal(t, c.want, scores(t, scorer, cloud), "%s, %v", c.weigher, c.group)
	}
}
