package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/berth/berth/hoststate"
)

// This file has what is read, and what is kept, of Longhorn's objects.

func isLonghorn(driver string) bool {
	return driver == "driver.longhorn.io" || driver == "io.rancher.longhorn"
}

type storageNode struct {
	ready bool
	disks []disk
}

type disk struct {
	uuid string
	// closed says why the disk or its node takes no replica.
	closed                                  string
	evicting, extFilesystem                 bool
	kind                                    diskKind
	maximum, available, reserved, scheduled int64
	replicas                                []string
}

// diskKind is all that a volume's selectors look at. Tags are sorted and joined by commas.
type diskKind struct{ engine, nodeTags, diskTags string }

func joinTags(tags []string) string { return strings.Join(slices.Sorted(slices.Values(tags)), ",") }

type schedulingJSON struct {
	AllowScheduling   bool     `json:"allowScheduling"`
	EvictionRequested bool     `json:"evictionRequested"`
	Tags              []string `json:"tags"`
}

func (j *schedulingJSON) closed(what string, conditions []condition) string {
	switch {
	case j.EvictionRequested:
		return what + " is being evicted"
	case !j.AllowScheduling:
		return what + " does not allow scheduling"
	case !isTrue(conditions, "Schedulable"):
		return what + " is not schedulable"
	}
	return ""
}

const nodeNotReady = "the node is not ready"

type storageNodeJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		schedulingJSON
		Disks map[string]struct {
			schedulingJSON
			StorageReserved int64  `json:"storageReserved"`
			DiskType        string `json:"diskType"`
		} `json:"disks"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
		DiskStatus map[string]struct {
			DiskUUID         string           `json:"diskUUID"`
			FilesystemType   string           `json:"filesystemType"`
			StorageMaximum   int64            `json:"storageMaximum"`
			StorageAvailable int64            `json:"storageAvailable"`
			StorageScheduled int64            `json:"storageScheduled"`
			ScheduledReplica map[string]int64 `json:"scheduledReplica"`
			Conditions       []condition      `json:"conditions"`
		} `json:"diskStatus"`
	} `json:"status"`
}

func (j storageNodeJSON) reduce() (string, string, *storageNode) {
	n := &storageNode{ready: isTrue(j.Status.Conditions, "Ready"), disks: make([]disk, 0, len(j.Spec.Disks))}
	closed := j.Spec.closed("the node", j.Status.Conditions)
	if !n.ready {
		closed = nodeNotReady
	}
	for _, name := range slices.Sorted(maps.Keys(j.Spec.Disks)) {
		spec, status := j.Spec.Disks[name], j.Status.DiskStatus[name]
		if status.DiskUUID == "" { // Longhorn has not looked at it yet.
			continue
		}
		d := disk{
			uuid: status.DiskUUID, closed: cmp.Or(closed, spec.closed("the disk", status.Conditions)),
			evicting:      j.Spec.EvictionRequested || spec.EvictionRequested,
			extFilesystem: strings.HasPrefix(status.FilesystemType, "ext"),
			kind:          diskKind{engine: "v1", nodeTags: joinTags(j.Spec.Tags), diskTags: joinTags(spec.Tags)},
			maximum:       status.StorageMaximum, available: status.StorageAvailable, reserved: spec.StorageReserved,
			scheduled: status.StorageScheduled,
			replicas:  slices.Sorted(maps.Keys(status.ScheduledReplica)),
		}
		if spec.DiskType == "block" {
			d.kind.engine, d.extFilesystem = "v2", false
		}
		if slices.ContainsFunc(status.Conditions, func(c condition) bool {
			return c.Type == "Ready" && c.Status != "True"
		}) {
			d.closed = cmp.Or(d.closed, "the disk is not ready")
		}
		n.disks = append(n.disks, d)
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, n
}

type volume struct {
	bytes, written int64
	locality       hoststate.Locality
	// shared says that the data is equally far from any node, whatever the mode.
	shared bool
	// made is false for a volume that is only planned.
	made         bool
	replicaCount int
	// attachedTo is the node on which it is attached. exclusive says that a pod has it, and that none elsewhere can.
	attachedTo string
	exclusive  bool

	wants diskKind
	// imageWants holds for the backing image if Longhorn does not list that.
	backingImage string
	imageWants   diskKind
	// copied marks a clone or a restore. source names a clone's volume, whose disks a linked one must share.
	copied, linked bool
	source         string
}

const (
	// erasureCoded is the data layout that has no replicas.
	erasureCoded = "sharded"
	linkedClone  = "linked-clone"
)

// sourceVolume reads a data source: vol://VOLUME or snap://VOLUME/SNAPSHOT.
func sourceVolume(dataSource string) string {
	_, path, _ := strings.Cut(dataSource, "://")
	name, _, _ := strings.Cut(path, "/")
	return name
}

type volumeJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Size         int64              `json:"size,string"`
		DataLocality hoststate.Locality `json:"dataLocality"`
		NodeSelector []string           `json:"nodeSelector"`
		DiskSelector []string           `json:"diskSelector"`
		DataEngine   string             `json:"dataEngine"`
		AccessMode   string             `json:"accessMode"`
		Migratable   bool               `json:"migratable"`
		Replicas     int                `json:"numberOfReplicas"`
		BackingImage string             `json:"backingImage"`
		DataSource   string             `json:"dataSource"`
		CloneMode    string             `json:"cloneMode"`
		FromBackup   string             `json:"fromBackup"`
		DataLayout   struct {
			Type string `json:"type"`
		} `json:"dataLayout"`
	} `json:"spec"`
	Status struct {
		ActualSize       int64  `json:"actualSize"`
		State            string `json:"state"`
		CurrentNodeID    string `json:"currentNodeID"`
		FrontendDisabled bool   `json:"frontendDisabled"`
	} `json:"status"`
}

func (j volumeJSON) reduce() (string, string, *volume) {
	spec := &j.Spec
	v := &volume{
		bytes: spec.Size, written: j.Status.ActualSize, locality: cmp.Or(spec.DataLocality, hoststate.LocalityDisabled),
		made: true, replicaCount: spec.Replicas, backingImage: spec.BackingImage,
		copied: spec.DataSource != "" || spec.FromBackup != "", linked: spec.CloneMode == linkedClone,
		source: sourceVolume(spec.DataSource),
		// A share-manager pod serves an rwx volume that is not migratable.
		shared: spec.AccessMode == "rwx" && !spec.Migratable || spec.DataLayout.Type == erasureCoded,
		wants: diskKind{
			engine: cmp.Or(spec.DataEngine, "v1"), nodeTags: joinTags(spec.NodeSelector),
			diskTags: joinTags(spec.DiskSelector),
		},
	}
	if v.shared {
		v.locality = hoststate.LocalityDisabled
	}
	if j.Status.State == "attached" {
		// Without a frontend it is attached for Longhorn's own work, such as a clone.
		v.attachedTo, v.exclusive = j.Status.CurrentNodeID, spec.AccessMode != "rwx" && !j.Status.FrontendDisabled
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, v
}

// replica is kept once it is placed. There are several for each volume, so its strings are shared.
type replica struct {
	volume, node, disk unique.Handle[string]
	// filled says that it has had all the data; leaving, that it is being deleted or evicted, or is not in use.
	filled, leaving bool
	// rebuildsExhausted says that Longhorn has given up building it again.
	failed, rebuildsExhausted bool
}

// maxRebuilds is how often Longhorn reuses a failed replica.
const maxRebuilds = 5

type replicaJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		VolumeName        string `json:"volumeName"`
		NodeID            string `json:"nodeID"`
		DiskID            string `json:"diskID"`
		HealthyAt         string `json:"healthyAt"`
		FailedAt          string `json:"failedAt"`
		Active            bool   `json:"active"`
		EvictionRequested bool   `json:"evictionRequested"`
		RebuildRetryCount int    `json:"rebuildRetryCount"`
	} `json:"spec"`
}

func (j replicaJSON) reduce() (string, string, *replica) {
	spec := &j.Spec
	if spec.NodeID == "" {
		return j.Metadata.Name, j.Metadata.ResourceVersion, nil
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, &replica{
		volume: unique.Make(spec.VolumeName), node: unique.Make(spec.NodeID), disk: unique.Make(spec.DiskID),
		filled: spec.HealthyAt != "", failed: spec.FailedAt != "",
		leaving:           !spec.Active || spec.EvictionRequested || j.Metadata.DeletionTimestamp != "",
		rebuildsExhausted: spec.RebuildRetryCount >= maxRebuilds,
	}
}

type backingImageJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NodeSelector []string `json:"nodeSelector"`
		DiskSelector []string `json:"diskSelector"`
	} `json:"spec"`
}

func (j backingImageJSON) reduce() (string, string, *diskKind) {
	return j.Metadata.Name, j.Metadata.ResourceVersion,
		&diskKind{nodeTags: joinTags(j.Spec.NodeSelector), diskTags: joinTags(j.Spec.DiskSelector)}
}

// The settings that bear on placement and drains, with Longhorn's defaults.
const (
	settingOverProvisioning = "storage-over-provisioning-percentage"
	settingMinimalAvailable = "storage-minimal-available-percentage"
	settingAnyNode          = "allow-empty-node-selector-volume"
	settingAnyDisk          = "allow-empty-disk-selector-volume"
	settingLocality         = "default-data-locality"
	settingFastRebuild      = "fast-replica-rebuild-enabled"
	settingDrainPolicy      = "node-drain-policy"
	settingRebuildLimit     = "concurrent-replica-rebuild-per-node-limit"
	settingSharedNodes      = "replica-soft-anti-affinity"
)

var settingDefaults = map[string]string{
	settingOverProvisioning: "100", settingMinimalAvailable: "25", settingAnyNode: "true", settingAnyDisk: "true",
	settingLocality: "disabled", settingFastRebuild: "true", settingDrainPolicy: "block-if-contains-last-replica",
	settingRebuildLimit: "5", settingSharedNodes: "false",
}

type settingJSON struct {
	Metadata metadata `json:"metadata"`
	Value    string   `json:"value"`
}

func (j settingJSON) reduce() (string, string, *string) {
	if settingDefaults[j.Metadata.Name] == "" || j.Value == "" {
		return j.Metadata.Name, j.Metadata.ResourceVersion, nil
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, &j.Value
}
