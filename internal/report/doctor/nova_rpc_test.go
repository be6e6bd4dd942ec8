package doctor

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/internal/openstack/messaging"
)

func TestTheBrokerIsJudgedByTheMode(t *testing.T) {
	fault := errors.New("a fault")
	for name, c := range map[string]struct {
		found         messaging.Report
		serve, shadow []Status // of broker, queue and consumers
	}{
		"Berth alone":    {messaging.Report{Exists: true, Consumers: 2, Replicas: 2}, []Status{OK, OK, OK}, []Status{OK, OK, Warning}},
		"nova-scheduler": {messaging.Report{Exists: true, Consumers: 2}, []Status{OK, OK, Warning}, []Status{OK, OK, OK}},
		"a mismatch":     {messaging.Report{Mismatch: fault, Consumers: 1}, []Status{OK, Failed, Warning}, []Status{OK, Warning, OK}},
		"no queue, weak TLS and a lost broker": {
			messaging.Report{Unverified: true, Unreached: []error{fault}},
			[]Status{Warning, Warning, Warning, OK}, []Status{Warning, Warning, Warning, Warning},
		},
	} {
		for shadow, want := range map[bool][]Status{false: c.serve, true: c.shadow} {
			var r Report
			(&NovaRPC{Broker: messaging.Options{Shadow: shadow}}).judgeBroker(&r, c.found)
			var got []Status
			for _, check := range r.Checks {
				got = append(got, check.Status)
			}
			assert.Equal(t, want, got, "%s, shadow %v", name, shadow)
		}
	}
}
