package weighers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestCrossCellWeigher(t *testing.T) {
	cloud := hoststate.Cloud{Hosts: []hoststate.Host{{Name: "a", Cell: "away"}, {Name: "b", Cell: "home"}}}
	weigh := func(req hoststate.Request) []float64 {
		return scores(t, prepare(t, "CrossCellWeigher", Options{}, req), cloud)
	}
	assert.Equal(t, []float64{-1, 1}, weigh(hoststate.Request{Cell: "home", OtherCells: true}))
	assert.Nil(t, weigh(hoststate.Request{Cell: "home"}))
	assert.Nil(t, weigh(hoststate.Request{OtherCells: true}))
}
