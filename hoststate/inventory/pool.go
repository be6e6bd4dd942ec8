package inventory

import (
	"cmp"
	"maps"

	"github.com/berth/berth/hoststate"
)

func (b *builder) pool(i int, p *pool) (hoststate.Pool, error) {
	model := hoststate.Pool{
		Name: p.Name, Total: p.Total.value, Free: p.Free.value,
		ProvisionedGB: float64(*cmp.Or(p.Provisioned, &p.Allocated)), ReservedPercent: float64(p.ReservedPercent),
		Thin: p.Thin.or(false), Closed: p.Closed, Zone: p.Zone, Protocol: p.Protocol,
		LocationInfo: p.LocationInfo, Capabilities: p.capabilities(),
	}
	model.OverSubscription = overSubscription(p.OverSubscription, &model)
	if p.Limits != nil {
		model.Limits = &hoststate.PoolLimits{
			PromiseGB: float64(p.Limits.PromiseGB), KeepFreeGB: float64(p.Limits.KeepFreeGB),
			MaxVolumeGB: float64(p.Limits.MaxVolumeGB),
		}
	}
	return model, cmp.Or(b.pools.add("name", p.Name, i), p.check())
}

func (p *pool) check() error {
	switch {
	case p.Total.value.Kind == hoststate.CapacityAbsent:
		return invalidKey("total_capacity_gb", "is required: a number, infinite or unknown")
	case !p.Free.given:
		return invalidKey("free_capacity_gb", "is required: a number, infinite, unknown or null")
	case p.ReservedPercent > 100:
		return invalidKey("reserved_percentage", "must be at most 100")
	}
	return nil
}

// overSubscription follows Cinder, where "auto" extrapolates from what is really used.
func overSubscription(stated *autoRatio, p *hoststate.Pool) float64 {
	switch {
	case stated != nil && *stated != ratioAuto:
		return float64(*stated)
	case stated == nil && p.Thin:
		return hoststate.DefaultOverSubscription
	}
	return min(p.AutoOverSubscription(), maxNumber)
}

// capabilities is what volume types can match: the keys that the file states.
func (p *pool) capabilities() map[string]any {
	all := map[string]any{}
	if p.Thin != nil {
		all["thin_provisioning_support"] = bool(*p.Thin)
	}
	if p.Thick != nil {
		all["thick_provisioning_support"] = bool(*p.Thick)
	}
	if p.BackendName != "" {
		all["volume_backend_name"] = p.BackendName
	}
	if p.Protocol != "" {
		all["storage_protocol"] = p.Protocol
	}
	maps.Copy(all, p.ExtraCapabilities)
	return mapOrNil(all)
}
