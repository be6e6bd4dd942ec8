package kubernetes

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth/berth/hoststate"
)

// This file works out what a Longhorn volume asks of its pod's node.

// plannedVolume is the volume that Longhorn will make for a claim.
func (c *cluster) plannedVolume(pvc *claim, parameters map[string]string) *volume {
	v := &volume{
		bytes: roundSize(pvc.bytes), backingImage: parameters["backingImage"],
		linked: parameters["cloneMode"] == linkedClone, source: sourceVolume(parameters["dataSource"]),
		wants: diskKind{
			engine: cmp.Or(parameters["dataEngine"], "v1"), nodeTags: parameters["nodeSelector"],
			diskTags: parameters["diskSelector"],
		},
		// Longhorn makes a missing backing image from these.
		imageWants: diskKind{
			nodeTags: parameters["backingImageNodeSelector"], diskTags: parameters["backingImageDiskSelector"],
		},
	}
	v.locality = hoststate.Locality(cmp.Or(parameters["dataLocality"], c.setting(settingLocality, v.wants.engine)))
	migratable, _ := strconv.ParseBool(parameters["migratable"])
	v.shared = pvc.readWriteMany && !migratable || parameters["dataLayout.type"] == erasureCoded

	sourceClaim := pvc.cloneOf
	if from := c.snapshots.rows[pvc.snapshot]; from != nil {
		sourceClaim = from.claim
	}
	if from := c.claims.rows[sourceClaim]; from != nil {
		v.source = orZero(c.persistentVolumes.rows[from.volume]).longhornName
	}
	return v
}

// longhornRequest returns nil for a volume that asks nothing of the pod's node.
// annotated is the mode that outranks the volume's own, if there is one.
func (c *cluster) longhornRequest(name string, v *volume, annotated hoststate.Locality) *hoststate.VolumeRequest {
	mode := cmp.Or(annotated, v.locality)
	if v.shared || mode != hoststate.BestEffort && mode != hoststate.StrictLocal {
		return nil
	}
	request := &hoststate.VolumeRequest{Locality: mode, Type: c.typeOf(v)}
	if len(c.storageNodes.rows) > 0 { // With none, Berth is looking in the wrong namespace, and knows nothing.
		request.Trait = engineTrait(v.wants.engine)
	}
	if source := c.volumes.rows[v.source]; source != nil && v.linked {
		request.SnapshotID, request.Origin = v.source, c.locate(v.source, source)
	} else if source != nil {
		request.DataGB = inGB(source.written)
	}
	// Longhorn chooses the node of a clone or a restore, which it attaches by itself, and of a
	// volume that it does not keep local. A pod that must be beside one waits for that choice.
	awaited := mode == hoststate.StrictLocal && v.made && (v.copied || v.locality == hoststate.LocalityDisabled)
	if len(c.replicasOf[name]) == 0 && !awaited {
		request.NewID, request.SizeGB = name, inGB(roundSize(v.bytes))
		return request
	}
	request.ID, request.Existing = name, c.bestCopies(name, v)
	request.Remote = !request.Existing.Follows
	return request
}

// copies sorts the pools of a volume's replicas by what they are good for.
type copies struct {
	healthy []string
	// unreachable are whole, on nodes where Longhorn is not ready. unfilled have never had the data.
	unreachable, unfilled []string
	// counted have room set aside for a replica that is being built, or that has failed and will be built again.
	counted []string
}

func (c *cluster) copiesOf(name string, v *volume) (found copies) {
	for _, r := range c.replicasOf[name] {
		nodeName, uuid := r.node.Value(), r.disk.Value()
		n := orZero(c.storageNodes.rows[nodeName])
		d := &disk{}
		if at := slices.IndexFunc(n.disks, func(d disk) bool { return d.uuid == uuid }); at >= 0 {
			d = &n.disks[at]
		}
		pool := diskName(nodeName, uuid)
		listed := slices.ContainsFunc(d.replicas, func(listed string) bool { return c.replicas.rows[listed] == r })
		switch {
		case c.nodes.rows[nodeName] == nil:
		case v.locality == hoststate.StrictLocal: // Its one replica cannot move, whatever its state.
			found.healthy = append(found.healthy, pool)
		case !c.stays(r, d):
		case r.filled && !r.failed && n.ready:
			found.healthy = append(found.healthy, pool)
		case r.filled && !r.failed:
			found.unreachable = append(found.unreachable, pool)
		case n.ready:
			if !r.failed {
				found.unfilled = append(found.unfilled, pool)
			}
			if listed {
				found.counted = append(found.counted, pool)
			}
		}
	}
	return found
}

// stays reports whether Longhorn will keep a replica on its disk. It builds a failed one again in place, a few times.
func (c *cluster) stays(r *replica, d *disk) bool {
	if r.leaving || d.evicting {
		return false
	}
	if !r.failed {
		return true
	}
	return !r.rebuildsExhausted && d.closed == "" &&
		(d.kind.engine != "v2" || c.setting(settingFastRebuild, "v2") == "true")
}

// locate describes a volume by its healthy replicas.
func (c *cluster) locate(name string, v *volume) *hoststate.Volume {
	found := c.copiesOf(name, v)
	return v.heldBy(name, found.healthy, found.counted)
}

// bestCopies describes a volume by the replicas that a pod should join. A node that is briefly
// unready still has its data, and a volume that was never attached will be filled where it is placed.
func (c *cluster) bestCopies(name string, v *volume) *hoststate.Volume {
	found := c.copiesOf(name, v)
	holders := found.healthy
	if holders == nil {
		holders = found.unreachable
	}
	if holders == nil {
		holders = found.unfilled
	}
	return v.heldBy(name, holders, found.counted)
}

func (v *volume) heldBy(name string, holders, counted []string) *hoststate.Volume {
	found := &hoststate.Volume{
		ID: name, SizeGB: inGB(v.bytes), DataGB: inGB(v.written), Follows: v.locality == hoststate.BestEffort,
		Unfinished: counted,
	}
	if slices.Sort(holders); len(holders) > 0 {
		found.Host, found.Replicas = holders[0], holders[1:]
	}
	return found
}
