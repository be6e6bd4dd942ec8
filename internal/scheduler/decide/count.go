package decide

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
)

// MaxPerHost is where the count for one host stops.
const MaxPerHost = 100_000

// Room is how many more of a job's instances one host takes.
type Room struct {
	Host *hoststate.Host
	Fits int
	// StoppedBy is the filter that refuses the next one. It is empty if the count stopped at MaxPerHost.
	StoppedBy string
	// Excluded says that the filter would refuse the host even if it were empty.
	Excluded bool
	// Reason words the refusal. It may be called only while the Room is being looked at.
	Reason func() string
}

// Consumables says what runs out when each of these filters refuses a host.
var Consumables = map[string]string{
	"RamFilter": "memory", "CoreFilter": "vCPUs", "DiskFilter": "local disk", filters.Capacity: "pool space",
	filters.NUMATopology: "NUMA cells", filters.PCIPassthrough: "PCI devices",
	filters.ServerGroupAntiAffinity: "hosts for the anti-affinity group", filters.Headroom: "room outside the headroom",
	"NumInstancesFilter": "instances per host", "AggregateNumInstancesFilter": "instances per host",
}

var builtin = func() map[string]bool {
	names := map[string]bool{StagePlacement: true}
	for _, d := range filters.Builtin() {
		names[d.Name] = true
	}
	return names
}()

// monotonic reports whether a step never accepts a host again once it is too full for it.
func (st *step) monotonic() bool {
	reader, may := st.check.(interface{ ReadsLoad() bool })
	return st.check == nil || builtin[st.name] && (!may || !reader.ReadsLoad())
}

func (st *step) judgesTopology() bool {
	return st.refusal == nil && (st.name == filters.NUMATopology || st.name == filters.PCIPassthrough)
}

// AsksPlugins reports whether a filter applies that is not Berth's own, and so may read anything of a host.
func (j *Job) AsksPlugins() bool {
	return slices.ContainsFunc(j.steps, func(st step) bool { return st.check != nil && !builtin[st.name] })
}

// CountsByBisection reports whether [Job.Count] can skip ahead on every host, and so takes about
// as long however many fit. Otherwise it may add one instance at a time.
func (j *Job) CountsByBisection() bool {
	newVolumes := slices.DeleteFunc(slices.Clone(j.req.Volumes), func(v hoststate.VolumeRequest) bool {
		return v.Locality == hoststate.LocalityDisabled || v.Existing != nil && v.Locality == hoststate.StrictLocal
	})
	return j.req.Topology.Empty() && (len(newVolumes) < 2 || !j.applies(filters.Capacity)) &&
		!slices.ContainsFunc(j.steps, func(st step) bool { return !st.monotonic() })
}

// KeepsHeadroom reports whether the filter of that name applies, which [Job.Count] leaves out.
func (j *Job) KeepsHeadroom() bool { return j.applies(filters.Headroom) }

func (j *Job) applies(filter string) bool {
	return slices.ContainsFunc(j.steps, func(st step) bool { return st.name == filter && st.check != nil })
}

// Count tells for each host how many instances it would take, one after another. It asks the filters about
// a copy of the host with that many on it, and so takes it that what is on one host does not bear on another.
// It skips the hosts in counted, and adds to those, so a count that was cut short can go on.
func (j *Job) Count(
	ctx context.Context, s *hoststate.Snapshot, instance Instance, counted *hoststate.Set, each func(*Room),
) *Error {
	if err := j.settleGroup(ctx, s, &instance); err != nil {
		return err
	}
	p := j.newPass(s, instance)
	defer p.release()
	defer func(all []step) { j.steps = all }(j.steps)
	j.steps = slices.DeleteFunc(slices.Clone(j.steps), func(st step) bool { return st.name == filters.Headroom })
	p.sparesTopology = !j.AsksPlugins()
	if err := p.applyFilters(ctx, nil); err != nil {
		return err
	}
	c := newCounter(p)
	var refused *hoststate.Host
	var by *step
	room := Room{Reason: func() string {
		if by == nil {
			return ""
		}
		return by.reason(refused)
	}}
	for h := range s.Hosts() {
		room.Host, room.Fits, room.StoppedBy, room.Excluded, refused, by = h, 0, "", false, h, nil
		switch {
		case counted.Has(h.Index):
			continue
		case !p.candidates.Has(h.Index):
			room.StoppedBy, room.Excluded = StageCandidates, true
		case p.left.Has(h.Index):
			room.Fits, by = c.count(h)
			refused = &c.host
		default:
			by, room.Excluded = c.obstacle(h)
		}
		if by != nil {
			room.StoppedBy = by.name
		}
		if err := c.failure(); err != nil {
			return err
		}
		each(&room)
		counted.Add(h.Index)
	}
	return nil
}

// settleGroup gives an instance counts of its own to change. The first member of an
// affinity group decides the host for all, so that is the scheduler's choice.
func (j *Job) settleGroup(ctx context.Context, s *hoststate.Snapshot, instance *Instance) *Error {
	if j.req.Group == nil {
		return nil
	}
	counts := map[int]int{}
	if maps.Copy(counts, instance.GroupHosts); j.req.Group.Policy == hoststate.Affinity && len(counts) == 0 {
		if choice, err := j.Choose(ctx, s, *instance); err == nil {
			counts[s.Host(choice.Host).Index] = 1
		} else if err.Code != NoValidHost {
			return err
		}
	}
	instance.GroupHosts = counts
	return nil
}
