package kubetest

import (
	"fmt"
	"strconv"
)

// Longhorn's names. No Longhorn runs in the tests: they make its objects.
const (
	LonghornDriver    = "driver.longhorn.io"
	LonghornNamespace = "longhorn-system"
)

var longhornKinds = []string{"Node", "Volume", "Replica", "Setting", "BackingImage", "InstanceManager"}

func longhorn(kind, name string, fields Map) Object {
	return New("longhorn.io/v1beta2", kind, LonghornNamespace, name, fields)
}

// LonghornClass is a class of volumes with one replica.
func LonghornClass(name, dataLocality string) Object {
	return Class(name, LonghornDriver, Map{"dataLocality": dataLocality, "numberOfReplicas": "1"})
}

// DiskUUID is that of a node's nth disk, which is named disk-n.
func DiskUUID(node string, nth int) string { return fmt.Sprintf("uuid-%d-of-%s", nth, node) }

// LonghornNode is a ready node with empty disks of these sizes.
func LonghornNode(name string, disksGiB ...int) Object {
	disks, statuses := Map{}, Map{}
	for i, size := range disksGiB {
		disk := "disk-" + strconv.Itoa(i)
		disks[disk] = Map{"allowScheduling": true, "diskType": "filesystem", "storageReserved": 0}
		statuses[disk] = Map{
			"diskUUID": DiskUUID(name, i), "storageMaximum": size * GiB, "storageAvailable": size * GiB,
			"storageScheduled": 0, "conditions": Conditions("Ready", "Schedulable"),
		}
	}
	return longhorn("Node", name, Map{
		"spec":   Map{"allowScheduling": true, "disks": disks},
		"status": Map{"conditions": Conditions("Ready", "Schedulable"), "diskStatus": statuses},
	})
}

// LonghornVolume is a detached volume with nothing written to it.
func LonghornVolume(name, dataLocality string, sizeGiB int) Object {
	return longhorn("Volume", name, Map{
		"spec":   Map{"size": strconv.Itoa(sizeGiB * GiB), "dataLocality": dataLocality, "dataEngine": "v1", "accessMode": "rwo", "numberOfReplicas": 1},
		"status": Map{"actualSize": 0, "state": "detached"},
	})
}

// Replica is a healthy, stopped replica on a node's first disk.
func Replica(volume, node string) Object {
	return longhorn("Replica", volume+"-r-"+node, Map{
		"spec": Map{
			"volumeName": volume, "nodeID": node, "diskID": DiskUUID(node, 0),
			"healthyAt": "2026-01-01T00:00:00Z", "failedAt": "", "active": true,
		},
		"status": Map{"currentState": "stopped"},
	})
}

// BackingImage may be on any disk.
func BackingImage(name string) Object {
	return longhorn("BackingImage", name, Map{"spec": Map{"sourceType": "download"}})
}

// Setting is one of Longhorn's settings.
func Setting(name, value string) Object { return longhorn("Setting", name, Map{"value": value}) }

// Replicated returns a bound claim, its PV and its volume, all of this name, and a replica on each node.
func Replicated(name, dataLocality string, sizeGiB int, nodes ...string) []Object {
	objects := []Object{LonghornVolume(name, dataLocality, sizeGiB).Set("spec.numberOfReplicas", max(len(nodes), 1))}
	for _, node := range nodes {
		objects = append(objects, Replica(name, node))
	}
	return append(objects, Bound(name, dataLocality, LonghornDriver, sizeGiB)...)
}
