package filters

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

// internal/planning tests the filter against evacuations.
func TestHeadroomFilterRefusesAFailureDomainThatNoHostHas(t *testing.T) {
	s := snapshot(&hoststate.Cloud{Hosts: named("a", "b"), Aggregates: []hoststate.Aggregate{
		{Name: "one", Hosts: []string{"a"}, Metadata: texts{"rack": "1"}},
	}})
	bind := func(domain string) error {
		req := request{Resources: map[string]int64{hoststate.ClassVCPU: 1}}
		_, err := prepare(t, Headroom, Options{FailureDomain: domain}, &req, s)
		return err
	}
	for _, known := range []string{"", "host", "zone", "rack"} {
		assert.NoError(t, bind(known), known)
	}
	assert.ErrorContains(t, bind("Rack"), `no host has "Rack"`)
}
