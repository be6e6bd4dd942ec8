package inventory

import (
	"cmp"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/hoststate"
)

// Write writes the contents as JSON. What Load returned loads equal again,
// up to the order of a host's instances while some are moving.
//
// It leaves out what only a live source knows: Cloud's Live, ObservedAt and Gone,
// a host's cell, providers and sizes, a pool's ReportedAt and Volumes, and a volume's HostHidden. A pool with no
// total gets 0, which likewise takes no volume. A pool's figure that is out of
// range, as some drivers report, gets the nearest that a file may have. The name
// of a volume type that is not listed is dropped, since it would not be found.
func Write(w io.Writer, c *Contents) error {
	listedTypes := map[string]string{}
	for _, t := range c.VolumeTypes {
		listedTypes[t.ID], listedTypes[t.Name] = t.ID, t.Name
	}
	f := file{
		Hosts:             writtenHosts(c.Cloud.Hosts),
		Servers:           convertAll(c.Servers, writtenServer),
		Aggregates:        writtenAggregates(&c.Cloud),
		ServerGroups:      convertAll(c.Cloud.Groups, writtenGroup),
		Pools:             convertAll(c.Cloud.Pools, writtenPool),
		VolumeTypes:       convertAll(c.VolumeTypes, func(t *hoststate.VolumeType) volumeType { return volumeType(*t) }),
		DefaultVolumeType: listedTypes[c.DefaultVolumeType],
		Volumes: convertAll(c.Volumes, func(v *hoststate.Volume) volume {
			return writtenVolume(v, listedTypes[v.Type])
		}),
		Flavors:      convertAll(c.Flavors, writtenFlavor),
		Images:       convertAll(c.Images, func(m *hoststate.Image) image { return image(*m) }),
		DataFollows:  flag(c.Cloud.DataFollows),
		UnknownFacts: withoutFacts(c.Cloud.Unknown, impliedFacts(c.Cloud.Hosts)),
	}
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent(" ")), &f, json.Deterministic(true))
}

func convertAll[From, To any](from []From, one func(*From) To) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = one(&from[i])
	}
	return to
}

// flagUnless returns nil for the value that an absent key means.
func flagUnless(value, absent bool) *flag {
	if value == absent {
		return nil
	}
	return new(flag(value))
}

// writtenHosts lists an instance that is on several hosts as moving, on all but the first.
func writtenHosts(hosts []hoststate.Host) []host {
	seen := map[string]bool{}
	return convertAll(hosts, func(h *hoststate.Host) host {
		written := writtenHost(h)
		for _, id := range h.Instances {
			if seen[id] {
				written.MovingInstances = append(written.MovingInstances, id)
			} else {
				written.Instances = append(written.Instances, id)
			}
			seen[id] = true
		}
		return written
	})
}

func writtenHost(h *hoststate.Host) host {
	resources := make(map[string]resource, len(h.Resources))
	for class, r := range h.Resources {
		resources[class] = writtenResource(r)
	}
	topology := cmp.Or(h.Topology, &hoststate.Topology{})
	return host{
		Name: h.Name, HypervisorHostname: h.HypervisorHostname, ProviderID: h.ProviderID,
		Enabled: flagUnless(h.Enabled, true), Up: flagUnless(h.Up, true),
		VCPUs: writtenResource(h.VCPUs), MemoryMB: writtenResource(h.MemoryMB), DiskGB: writtenResource(h.DiskGB),
		Resources: resources, Traits: h.Traits,
		HostIP: h.HostIP, HypervisorType: h.HypervisorType, HypervisorVersion: count(h.HypervisorVersion),
		CPUInfo: h.CPUInfo, SupportedInstances: h.SupportedInstances,
		NumIOOps: count(h.NumIOOps), FailedBuilds: count(h.FailedBuilds), Metrics: convertNumbers[metric](h.Metrics),
		ImageProperties: convertNumbers[count](h.ImageProperties), Stats: h.Stats,
		NUMACells: convertAll(topology.Cells, writtenCell), PCIPools: convertAll(topology.Pools, writtenPCIPool),
	}
}

func writtenResource(r hoststate.Resource) resource {
	return resource{
		Total: new(count(r.Total)), Used: count(r.Used), Reserved: count(r.Reserved),
		AllocationRatio: amount(r.AllocationRatio), MaxUnit: count(r.MaxUnit),
	}
}

// writtenAggregates leaves out members that are no hosts, which a live cloud can have and a file cannot.
func writtenAggregates(cloud *hoststate.Cloud) []aggregate {
	listed := make(map[string]bool, len(cloud.Hosts))
	for i := range cloud.Hosts {
		listed[cloud.Hosts[i].Name] = true
	}
	return convertAll(cloud.Aggregates, func(a *hoststate.Aggregate) aggregate {
		hosts := slices.DeleteFunc(slices.Clone(a.Hosts), func(name string) bool { return !listed[name] })
		return aggregate{Name: a.Name, Hosts: hosts, Metadata: a.Metadata}
	})
}

func writtenGroup(g *hoststate.Group) group {
	written := group{ID: g.ID, ProjectID: g.ProjectID, Policy: g.Policy, Members: g.Members}
	if g.MaxServersPerHost > 0 {
		written.Rules.MaxServerPerHost = new(count(g.MaxServersPerHost))
	}
	return written
}

// clamp gives the nearest figure that a file may have.
func clamp(figure float64) amount { return amount(max(0, min(figure, maxNumber))) }

func writtenCapacity(c hoststate.Capacity) capacity {
	return capacity{value: hoststate.Capacity{Kind: c.Kind, GB: float64(clamp(c.GB))}}
}

func writtenPool(p *hoststate.Pool) pool {
	written := pool{
		Name: p.Name, Total: writtenCapacity(p.Total), Free: writtenCapacity(p.Free),
		Provisioned: new(clamp(p.ProvisionedGB)), ReservedPercent: min(clamp(p.ReservedPercent), 100),
		Thin: flagUnless(p.Thin, false), OverSubscription: new(autoRatio(clamp(p.OverSubscription))),
		Zone: p.Zone, Protocol: p.Protocol, LocationInfo: p.LocationInfo, ExtraCapabilities: p.Capabilities,
		Closed: p.Closed,
	}
	if p.Total.Kind == hoststate.CapacityAbsent {
		written.Total.value = hoststate.GB(0)
	}
	if p.Limits != nil {
		written.Limits = &poolLimits{
			PromiseGB: clamp(p.Limits.PromiseGB), KeepFreeGB: clamp(p.Limits.KeepFreeGB),
			MaxVolumeGB: clamp(p.Limits.MaxVolumeGB),
		}
	}
	return written
}

func writtenVolume(v *hoststate.Volume, typeName string) volume {
	return volume{
		ID: v.ID, Host: v.Host, SizeGB: amount(v.SizeGB), DataGB: amount(v.DataGB), ProjectID: v.ProjectID,
		Type: typeName, Cluster: v.Cluster, Replicas: distinct(v.Replicas), ImageProperties: v.ImageProperties,
		AttachedTo: v.AttachedTo, Zone: v.Zone,
		Unfinished: distinct(v.Unfinished), Follows: flag(v.Follows), Multiattach: flag(v.Multiattach),
	}
}

// distinct is for pools that hold two copies of one volume.
func distinct(names []string) (once []string) {
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}

func writtenFlavor(f *hoststate.Flavor) flavor {
	return flavor{
		ID: f.ID, Name: f.Name, VCPUs: count(f.VCPUs), MemoryMB: count(f.MemoryMB), RootGB: count(f.RootGB),
		EphemeralGB: count(f.EphemeralGB), SwapMB: count(f.SwapMB), ExtraSpecs: f.ExtraSpecs,
	}
}
