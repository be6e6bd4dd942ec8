package extender

import (
	"errors"

	"github.com/berth/berth/internal/report/doctor/probepod"
)

var errNoLeader = errors.New("there is no leader, or it cannot be reached; check etcd and server.advertise_url")

// refuseProbe answers for the pod of `berth doctor`, whose status then shows that the scheduler
// heeds Berth. A Berth that could not hold room for a pod fails the probe too.
func (e *Extender) refuseProbe(c *call, names []string) (filterAnswer, error) {
	if err := e.scheduler.Ready(); err != nil {
		return filterAnswer{}, err
	}
	if !e.leads() {
		return filterAnswer{}, errNoLeader
	}
	return c.refusingAll(names, probepod.Reason), nil
}
