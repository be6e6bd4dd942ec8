package extender

import (
	"github.com/berth/berth/filters"
	"github.com/berth/berth/internal/scheduler"
)

// signature ends every reason. After a restart it tells which pods Berth refused.
const signature = " (Berth)"

// A reason names no node and no size, so that the scheduler counts equal ones together.
const (
	reasonUnknown       = "node(s) were not known yet" + signature
	reasonContested     = "node(s) had room that another pod may be about to take" + signature
	reasonNoLeader      = "node(s) could not be offered until a replica is in charge of holding room" + signature
	reasonTooManyOffers = "node(s) could not be offered until fewer pods are being bound" + signature
)

var reasonByStage = map[string]string{
	filters.VolumeAffinity:  "node(s) didn't hold the replica of a strict-local volume" + signature,
	filters.Capacity:        "node(s) had no schedulable, matching disks with room for the pod's volumes" + signature,
	scheduler.StageAttach:   "node(s) had no Longhorn that is ready to attach the pod's volumes" + signature,
	scheduler.StageLocality: "node(s) had less of the pod's data, or less room for it, than another" + signature,
}

// reasons says why each node that is not kept was rejected.
func reasons(offered, kept []string, verdicts []scheduler.Verdict) map[string]string {
	why := make(map[string]string, len(offered))
	for _, name := range offered {
		why[name] = reasonUnknown
	}
	for _, verdict := range verdicts {
		switch reason, worded := reasonByStage[verdict.RejectedBy]; {
		case verdict.Passed:
			why[verdict.Name] = reasonContested
		case worded:
			why[verdict.Name] = reason
		default:
			why[verdict.Name] = "node(s) didn't pass " + verdict.RejectedBy + signature
		}
	}
	for _, name := range kept {
		delete(why, name)
	}
	return why
}
