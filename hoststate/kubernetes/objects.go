package kubernetes

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/hoststate"
)

// This file has what is read, and what is kept, of Kubernetes' own objects.

const gib = 1 << 30

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

type podCondition struct {
	condition
	Since time.Time `json:"lastTransitionTime"`
}

func isTrue(conditions []condition, kind string) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return c.Type == kind && c.Status == "True" })
}

// label is "key=value". Most are the same on thousands of nodes.
type label = unique.Handle[string]

func labelsOf(labels map[string]string) []label {
	pairs := make([]label, 0, len(labels))
	for key, value := range labels {
		pairs = append(pairs, unique.Make(key+"="+value))
	}
	slices.SortFunc(pairs, func(a, b label) int { return strings.Compare(a.Value(), b.Value()) })
	return pairs
}

type node struct {
	uid             string
	ready, cordoned bool
	labels          []label
}

type nodeJSON struct {
	Metadata struct {
		metadata
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

func (j nodeJSON) reduce() (string, string, *node) {
	return j.Metadata.Name, j.Metadata.ResourceVersion, &node{
		uid: j.Metadata.UID, ready: isTrue(j.Status.Conditions, "Ready"), cordoned: j.Spec.Unschedulable,
		labels: labelsOf(j.Metadata.Labels),
	}
}

// claim is a PersistentVolumeClaim.
type claim struct {
	uid, class string
	// volume names the PV once the claim is bound.
	volume string
	// selectedNode is where the scheduler had the volume made.
	selectedNode  string
	bytes         int64
	readWriteMany bool
	// takesDefault says that it names no class, not even the empty one.
	takesDefault bool
	// ephemeral says that a pod owns it.
	ephemeral bool
	locality  hoststate.Locality
	// cloneOf is the key of the claim that it is filled from, and snapshot that of the VolumeSnapshot.
	cloneOf, snapshot string
}

// newVolumeID is the name that a CSI provisioner gives the claim's volume.
func (c *claim) newVolumeID() string { return "pvc-" + c.uid }

type claimJSON struct {
	Metadata struct {
		metadata
		Annotations struct {
			SelectedNode string             `json:"volume.kubernetes.io/selected-node"`
			Class        string             `json:"volume.beta.kubernetes.io/storage-class"`
			Locality     hoststate.Locality `json:"berth/data-locality"`
		} `json:"annotations"`
		Owners []struct {
			Kind string `json:"kind"`
		} `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		StorageClassName *string `json:"storageClassName"`
		DataSource       struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"dataSource"`
		VolumeName  string   `json:"volumeName"`
		AccessModes []string `json:"accessModes"`
		Resources   struct {
			Requests storageAmount `json:"requests"`
		} `json:"resources"`
	} `json:"spec"`
}

type storageAmount struct {
	Storage resource.Quantity `json:"storage"`
}

func (j claimJSON) reduce() (string, string, *claim) {
	notes := j.Metadata.Annotations
	pvc := &claim{
		uid: j.Metadata.UID, class: cmp.Or(notes.Class, *orZero(j.Spec.StorageClassName)), volume: j.Spec.VolumeName,
		selectedNode: notes.SelectedNode, locality: notes.Locality,
		takesDefault:  notes.Class == "" && j.Spec.StorageClassName == nil,
		bytes:         j.Spec.Resources.Requests.Storage.Value(),
		readWriteMany: slices.Contains(j.Spec.AccessModes, "ReadWriteMany"),
	}
	pvc.ephemeral = len(j.Metadata.Owners) == 1 && j.Metadata.Owners[0].Kind == "Pod"
	switch from := namespaced(j.Metadata.Namespace, j.Spec.DataSource.Name); j.Spec.DataSource.Kind {
	case "PersistentVolumeClaim":
		pvc.cloneOf = from
	case "VolumeSnapshot":
		pvc.snapshot = from
	}
	return j.Metadata.key(), j.Metadata.ResourceVersion, pvc
}

// snapshot is a VolumeSnapshot, and the key of the claim that it was taken of.
type snapshot struct{ claim string }

type snapshotJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Source struct {
			Claim string `json:"persistentVolumeClaimName"`
		} `json:"source"`
	} `json:"spec"`
}

func (j snapshotJSON) reduce() (string, string, *snapshot) {
	return j.Metadata.key(), j.Metadata.ResourceVersion, &snapshot{namespaced(j.Metadata.Namespace, j.Spec.Source.Claim)}
}

type persistentVolume struct {
	class string
	// longhornName is empty for another driver's volume.
	longhornName string
	// deletedWith is the uid of the claim with which a Longhorn volume is deleted, unless it is retained.
	deletedWith string
	bytes       int64
	// pinned says that node affinity decides where it can be used; unbound, that a claim may yet take it.
	pinned, unbound bool
}

type persistentVolumeJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		StorageClassName string        `json:"storageClassName"`
		Capacity         storageAmount `json:"capacity"`
		NodeAffinity     *struct{}     `json:"nodeAffinity"`
		ReclaimPolicy    string        `json:"persistentVolumeReclaimPolicy"`
		ClaimRef         *struct {
			UID string `json:"uid"`
		} `json:"claimRef"`
		CSI struct {
			Driver       string `json:"driver"`
			VolumeHandle string `json:"volumeHandle"`
		} `json:"csi"`
	} `json:"spec"`
}

func (j persistentVolumeJSON) reduce() (string, string, *persistentVolume) {
	spec := &j.Spec
	pv := &persistentVolume{
		class: spec.StorageClassName, bytes: spec.Capacity.Storage.Value(), pinned: spec.NodeAffinity != nil,
		unbound: spec.ClaimRef == nil,
	}
	if isLonghorn(spec.CSI.Driver) {
		if pv.longhornName = spec.CSI.VolumeHandle; spec.ReclaimPolicy == "Delete" {
			pv.deletedWith = orZero(spec.ClaimRef).UID
		}
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, pv
}

type class struct {
	driver     string
	longhorn   bool
	parameters map[string]string
	locality   hoststate.Locality
	// defaultSince is when a default class was made, and empty for any other.
	defaultSince string
}

type classJSON struct {
	Metadata struct {
		metadata
		Created     string `json:"creationTimestamp"`
		Annotations struct {
			Default  string             `json:"storageclass.kubernetes.io/is-default-class"`
			Locality hoststate.Locality `json:"berth/data-locality"`
		} `json:"annotations"`
	} `json:"metadata"`
	Provisioner string            `json:"provisioner"`
	Parameters  map[string]string `json:"parameters"`
}

func (j classJSON) reduce() (string, string, *class) {
	of := &class{
		driver: j.Provisioner, longhorn: isLonghorn(j.Provisioner), parameters: j.Parameters,
		locality: j.Metadata.Annotations.Locality,
	}
	if j.Metadata.Annotations.Default == "true" {
		of.defaultSince = j.Metadata.Created
	}
	return j.Metadata.Name, j.Metadata.ResourceVersion, of
}

// csiDriver is a CSIDriver.
type csiDriver struct{ tracksCapacity bool }

type csiDriverJSON struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		StorageCapacity bool `json:"storageCapacity"`
	} `json:"spec"`
}

func (j csiDriverJSON) reduce() (string, string, *csiDriver) {
	return j.Metadata.Name, j.Metadata.ResourceVersion, &csiDriver{j.Spec.StorageCapacity}
}

// capacity is a CSIStorageCapacity.
type capacity struct {
	class string
	// topology is empty if the storage is not picked out by labels alone.
	topology []label
	// largest is 0 if the driver states no limit to one volume.
	bytes, largest int64
}

type capacityJSON struct {
	Metadata          metadata           `json:"metadata"`
	StorageClassName  string             `json:"storageClassName"`
	Capacity          *resource.Quantity `json:"capacity"`
	MaximumVolumeSize *resource.Quantity `json:"maximumVolumeSize"`
	NodeTopology      *struct {
		MatchLabels      map[string]string `json:"matchLabels"`
		MatchExpressions []struct{}        `json:"matchExpressions"`
	} `json:"nodeTopology"`
}

func (j capacityJSON) reduce() (string, string, *capacity) {
	if j.NodeTopology == nil { // No node can reach it.
		return j.Metadata.key(), j.Metadata.ResourceVersion, nil
	}
	c := &capacity{class: j.StorageClassName}
	if len(j.NodeTopology.MatchExpressions) == 0 {
		c.topology = labelsOf(j.NodeTopology.MatchLabels)
	}
	if j.Capacity != nil {
		c.bytes = j.Capacity.Value()
	}
	if j.MaximumVolumeSize != nil {
		// As in kube-scheduler it outranks the capacity, which a thin pool's volumes may exceed.
		if c.largest = j.MaximumVolumeSize.Value(); c.largest > c.bytes || c.largest == 0 {
			c.bytes = c.largest
		}
	}
	return j.Metadata.key(), j.Metadata.ResourceVersion, c
}
