package cinder

import (
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// Limits on a question. docs/cinder-shim.md states them.
const (
	maxPools     = 100_000
	maxTried     = 100
	maxSpecs     = 512
	maxTextBytes = 1024
)

var operations = []pools.Operation{pools.Create, pools.Extend, pools.Migrate, pools.Retype}

func check(req *scheduler.PoolRequest) error {
	switch {
	case !slices.Contains(operations, req.Operation):
		return api.Invalid("operation", "must be one of %q", operations)
	case req.SizeGB <= 0 || req.SizeGB > decide.MaxAmount:
		return api.Invalid("size_gb", "must be above 0 and at most %d", decide.MaxAmount)
	case len(req.Offered) > maxPools:
		return api.Invalid("pools", "has %d entries; the limit is %d", len(req.Offered), maxPools)
	case len(req.Tried) > maxTried:
		return api.Invalid("tried", "has %d entries; the limit is %d", len(req.Tried), maxTried)
	case len(req.ExtraSpecs) > maxSpecs:
		return api.Invalid("extra_specs", "has %d entries; the limit is %d", len(req.ExtraSpecs), maxSpecs)
	case slices.ContainsFunc(req.Offered, func(pool string) bool { return pool == "" || len(pool) > maxTextBytes }):
		return api.Invalid("pools", "a name must be 1 to %d bytes", maxTextBytes)
	}
	for _, field := range [...][2]string{
		{"project_id", req.ProjectID}, {"availability_zone", req.Zone}, {"backend", req.Backend},
		{"attached_from", req.AttachedFrom}, {"local_to_instance", req.LocalTo},
		{"global_request_id", req.GlobalRequestID}, {"source_id", req.SourceID}, {"volume_type_id", req.TypeID},
		{"name", req.Name}, {"remote_address", req.RemoteAddress},
	} {
		if len(field[1]) > maxTextBytes {
			return api.Invalid(field[0], "is longer than the limit of %d bytes", maxTextBytes)
		}
	}
	return scheduler.CheckID("volume_id", req.VolumeID)
}
