package inventory

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"github.com/berth/berth/hoststate"
)

var resourceClass = regexp.MustCompile(`^[A-Z0-9_]{1,255}$`)

func (b *builder) host(i int, h *host) (hoststate.Host, error) {
	model := hoststate.Host{
		Name: h.Name, HypervisorHostname: h.HypervisorHostname, ProviderID: h.ProviderID,
		Enabled: h.Enabled.or(true), Up: h.Up.or(true), Traits: listOrNil(h.Traits),
		Instances: listOrNil(append(h.Instances, h.MovingInstances...)),
		HostIP:    h.HostIP, HypervisorType: h.HypervisorType, HypervisorVersion: int64(h.HypervisorVersion),
		CPUInfo: mapOrNil(h.CPUInfo), SupportedInstances: listOrNil(h.SupportedInstances),
		NumIOOps: int64(h.NumIOOps), FailedBuilds: int64(h.FailedBuilds), Metrics: convertNumbers[float64](h.Metrics),
		ImageProperties: convertNumbers[int64](h.ImageProperties), Stats: mapOrNil(h.Stats),
	}
	model.Enabled = model.Enabled && !model.HasTrait(hoststate.TraitDisabled)
	err := cmp.Or(
		b.hosts.add("name", h.Name, i),
		checkOptionalName("hypervisor_hostname", h.HypervisorHostname),
		h.VCPUs.into(&model.VCPUs, "vcpus"),
		h.MemoryMB.into(&model.MemoryMB, "memory_mb"),
		h.DiskGB.into(&model.DiskGB, "disk_gb"),
		within(otherResources(h.Resources, &model), "resources"),
		checkList("traits", h.Traits),
		b.addInstances(h.Instances, i),
		b.checkMoving(h, i),
		checkAddress(h.HostIP),
		b.topology(h, &model),
	)
	return model, err
}

func (r *resource) into(model *hoststate.Resource, key string) error {
	switch {
	case r.Total == nil:
		return within(invalidKey("total", "is required"), key)
	case r.Reserved > *r.Total:
		return within(invalidKey("reserved", "%d is more than the total of %d", r.Reserved, *r.Total), key)
	case r.AllocationRatio > maxRatio:
		return within(invalidKey("allocation_ratio", "must be at most %.0f", maxRatio), key)
	}
	*model = hoststate.Resource{
		Total: int64(*r.Total), Reserved: int64(r.Reserved), Used: int64(r.Used),
		AllocationRatio: float64(r.AllocationRatio), MaxUnit: int64(r.MaxUnit),
	}
	return nil
}

func otherResources(resources map[string]resource, model *hoststate.Host) error {
	if len(resources) == 0 {
		return nil
	}
	model.Resources = make(map[string]hoststate.Resource, len(resources))
	for _, class := range slices.Sorted(maps.Keys(resources)) {
		switch {
		case class == hoststate.ClassVCPU || class == hoststate.ClassMemoryMB || class == hoststate.ClassDiskGB:
			return invalidKey(class, "belongs in the host's vcpus, memory_mb or disk_gb")
		case !resourceClass.MatchString(class):
			return invalidKey(class, "a resource class is named in capitals, digits and '_', like CUSTOM_FPGA")
		}
		var converted hoststate.Resource
		written := resources[class]
		if err := written.into(&converted, class); err != nil {
			return err
		}
		model.Resources[class] = converted
	}
	return nil
}

func (b *builder) addInstances(ids []string, host int) error {
	for i, id := range ids {
		err := checkName(id)
		if first, twice := b.instances[id]; twice {
			err = invalid("%q is a duplicate: hosts[%d] already has it", id, first)
		}
		if err != nil {
			return within(err, "instances", i)
		}
		b.instances[id] = host
	}
	return nil
}

func (b *builder) checkMoving(h *host, position int) error {
	for i, id := range h.MovingInstances {
		if owner, listed := b.instances[id]; listed && owner == position {
			return within(invalid("%q is among this host's instances already", id), "moving_instances", i)
		}
	}
	return checkList("moving_instances", h.MovingInstances)
}

func checkAddress(text string) error {
	if text == "" {
		return nil
	}
	if _, err := netip.ParseAddr(text); err != nil {
		return invalidKey("host_ip", "must be an IP address, not %.60q", text)
	}
	return nil
}
