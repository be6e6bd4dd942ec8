package kubernetes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/hoststate"
)

const (
	mib = 1 << 20
	// largestOnExt is the largest size that is under 16 TiB.
	largestOnExt = 16<<40 - 2*mib
)

func inGB(bytes int64) float64 { return float64(bytes) / gib }

// roundSize is the size that Longhorn gives a volume.
func roundSize(bytes int64) int64 {
	return (min(max(bytes, 10*mib), 1<<62) + 2*mib - 1) / (2 * mib) * (2 * mib)
}

func diskName(node, uuid string) string { return node + "@longhorn#" + uuid }

// setting returns a value for an engine. Some hold JSON, with one for each.
func (c *cluster) setting(name, engine string) string {
	value := c.settings.rows[name]
	if value == nil {
		return settingDefaults[name]
	}
	var byEngine map[string]string
	if strings.HasPrefix(*value, "{") && json.Unmarshal([]byte(*value), &byEngine) == nil {
		return cmp.Or(byEngine[engine], settingDefaults[name])
	}
	return *value
}

func (c *cluster) percentage(name, engine string) float64 {
	percent, err := strconv.ParseUint(c.setting(name, engine), 10, 32)
	if err != nil {
		percent, _ = strconv.ParseUint(settingDefaults[name], 10, 32)
	}
	return float64(percent)
}

func (c *cluster) diskPool(nodeName string, d *disk) hoststate.Pool {
	pool := hoststate.Pool{
		Name: diskName(nodeName, d.uuid), Total: hoststate.GB(inGB(d.maximum)), Free: hoststate.GB(inGB(d.available)),
		ProvisionedGB: inGB(d.promised), Closed: d.closed, Capabilities: c.capabilitiesOf(d.kind),
		Limits: &hoststate.PoolLimits{
			PromiseGB:  inGB(d.maximum-d.reserved) * c.percentage(settingOverProvisioning, d.kind.engine) / 100,
			KeepFreeGB: inGB(d.maximum) * c.percentage(settingMinimalAvailable, d.kind.engine) / 100,
		},
		Volumes: make([]string, 0, len(d.replicas)),
	}
	if d.onExt {
		pool.Limits.MaxVolumeGB = inGB(largestOnExt)
	}
	for _, name := range d.replicas {
		// A replica that is on its way out must not end the hold for its successor.
		if r := c.replicas.rows[name]; r != nil && !r.lost && !r.evicting && !d.evicting {
			pool.Volumes = append(pool.Volumes, r.volume.Value())
		} else if at := strings.LastIndex(name, "-r-"); r == nil && at > 0 {
			pool.Volumes = append(pool.Volumes, name[:at])
		}
	}
	return pool
}

// The capabilities by which a volume's type picks pools. A disk's tags are a
// nested map, so that a type can ask for several.
const (
	capabilityStorage  = "storage"
	capabilityNodeTags = "node_tags"
	capabilityDiskTags = "disk_tags"
	// untagged is no valid tag.
	untagged = "(none)"
	present  = "yes"
)

func splitTags(tags string) []string {
	return strings.FieldsFunc(tags, func(r rune) bool { return r == ',' || r == ' ' })
}

// capabilitiesOf gives disks of one kind the same map, which lets a request match it once.
func (c *cluster) capabilitiesOf(kind diskKind) map[string]any {
	if c.capabilities[kind] == nil {
		tagMap := func(tags string) map[string]any {
			set := map[string]any{}
			for _, tag := range splitTags(cmp.Or(tags, untagged)) {
				set[tag] = present
			}
			return set
		}
		c.capabilities[kind] = map[string]any{
			capabilityStorage: kind.engine, capabilityNodeTags: tagMap(kind.nodeTags),
			capabilityDiskTags: tagMap(kind.diskTags),
		}
	}
	return c.capabilities[kind]
}

func (c *cluster) typeOf(wants diskKind) *hoststate.VolumeType {
	specs := map[string]string{capabilityStorage: wants.engine}
	require := func(capability, tags, anyIfEmpty string) {
		if tags == "" && c.setting(anyIfEmpty, wants.engine) == "false" {
			tags = untagged
		}
		for _, tag := range splitTags(tags) {
			specs["capabilities:"+capability+":"+tag] = present
		}
	}
	require(capabilityNodeTags, wants.nodeTags, settingAnyNode)
	require(capabilityDiskTags, wants.diskTags, settingAnyDisk)
	return &hoststate.VolumeType{ExtraSpecs: specs}
}

// plannedVolume is the volume that Longhorn will make for a claim.
func (c *cluster) plannedVolume(pvc *claim, parameters map[string]string) *volume {
	v := &volume{bytes: roundSize(pvc.bytes), wants: diskKind{
		engine: cmp.Or(parameters["dataEngine"], "v1"), nodeTags: parameters["nodeSelector"],
		diskTags: parameters["diskSelector"],
	}}
	v.locality = hoststate.Locality(cmp.Or(parameters["dataLocality"], c.setting(settingLocality, v.wants.engine)))
	if migratable, _ := strconv.ParseBool(parameters["migratable"]); pvc.many && !migratable ||
		parameters["dataLayout.type"] == erasureCoded {
		v.locality = hoststate.LocalityDisabled
	}
	return v
}

// longhornRequest returns nil for a volume that asks nothing of the pod's node.
// One that has no placed replica is as good as new.
func (c *cluster) longhornRequest(name string, v *volume) *hoststate.VolumeRequest {
	if v.locality != hoststate.BestEffort && v.locality != hoststate.StrictLocal {
		return nil
	}
	request := &hoststate.VolumeRequest{Locality: v.locality, Type: c.typeOf(v.wants)}
	if len(c.replicasOf[name]) == 0 {
		request.NewID, request.SizeGB = name, inGB(roundSize(v.bytes))
	} else {
		request.ID, request.Existing = name, c.locate(name, v)
	}
	return request
}

func (c *cluster) locate(name string, v *volume) *hoststate.Volume {
	found := &hoststate.Volume{
		ID: name, SizeGB: inGB(v.bytes), DataGB: inGB(v.written), Follows: v.locality == hoststate.BestEffort,
	}
	var holders []string
	for _, r := range c.replicasOf[name] {
		nodeName, uuid := r.node.Value(), r.disk.Value()
		n := orZero(c.storageNodes.rows[nodeName])
		d := &disk{}
		if at := slices.IndexFunc(n.disks, func(d disk) bool { return d.uuid == uuid }); at >= 0 {
			d = &n.disks[at]
		}
		switch pool := diskName(nodeName, uuid); {
		case c.nodes.rows[nodeName] == nil:
		case v.locality == hoststate.StrictLocal: // Its one replica cannot move, whatever its state.
			holders = append(holders, pool)
		case r.lost || r.evicting || d.evicting || !n.ready:
		case r.filled:
			holders = append(holders, pool)
		case slices.ContainsFunc(d.replicas, func(listed string) bool { return c.replicas.rows[listed] == r }):
			found.Unfinished = append(found.Unfinished, pool)
		}
	}
	if slices.Sort(holders); len(holders) > 0 {
		found.Host, found.Replicas = holders[0], holders[1:]
	}
	return found
}
