package kubernetes

import (
	"cmp"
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
		ProvisionedGB: inGB(d.scheduled), Closed: d.closed, Capabilities: c.capabilitiesOf(d.kind),
		Limits: &hoststate.PoolLimits{
			PromiseGB:  inGB(d.maximum-d.reserved) * c.percentage(settingOverProvisioning, d.kind.engine) / 100,
			KeepFreeGB: inGB(d.maximum) * c.percentage(settingMinimalAvailable, d.kind.engine) / 100,
		},
		Volumes: make([]string, 0, len(d.replicas)),
	}
	if d.extFilesystem {
		pool.Limits.MaxVolumeGB = inGB(largestOnExt)
	}
	for _, name := range d.replicas {
		// A replica that is on its way out must not end the hold for its successor.
		if r := c.replicas.rows[name]; r != nil && c.stays(r, d) {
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

// typeOf picks the disks that suit a volume, and its backing image if it has one.
func (c *cluster) typeOf(v *volume) *hoststate.VolumeType {
	wants := v.wants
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
	if v.backingImage != "" {
		image := cmp.Or(c.backingImages.rows[v.backingImage], &v.imageWants)
		require(capabilityNodeTags, image.nodeTags, settingAnyNode)
		require(capabilityDiskTags, image.diskTags, settingAnyDisk)
	}
	return &hoststate.VolumeType{ExtraSpecs: specs}
}

// Setting returns one of the Longhorn settings that Berth reads, or its default.
func (s *Source) Setting(name string) string {
	s.cluster.mu.RLock()
	defer s.cluster.mu.RUnlock()
	return s.cluster.setting(name, "v1")
}

// labelNoV2 turns the v2 engine off on a node.
const labelNoV2 = "node.longhorn.io/disable-v2-data-engine"

// engineTrait marks the nodes on which Longhorn can attach a volume of that engine.
func engineTrait(engine string) string { return "CUSTOM_LONGHORN_" + strings.ToUpper(engine) }

var bothEngines = []string{engineTrait("v1"), engineTrait("v2")}

// addLonghorn gives a host the disks and the engines of its Longhorn node.
func (c *cluster) addLonghorn(update *hoststate.HostUpdate, n *node, storage *storageNode) {
	noV2 := n.label(labelNoV2) == "true"
	if storage.ready && noV2 {
		update.Host.Traits = bothEngines[:1:1]
	} else if storage.ready {
		update.Host.Traits = bothEngines
	}
	for i := range storage.disks {
		pool := c.diskPool(update.Host.Name, &storage.disks[i])
		if noV2 && storage.disks[i].kind.engine == "v2" {
			pool.Closed = cmp.Or(pool.Closed, "the node has the v2 engine turned off")
		}
		update.Pools = append(update.Pools, pool)
	}
}
