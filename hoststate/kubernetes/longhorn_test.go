package kubernetes

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const (
	diskSpec   = "spec.disks.disk-0."
	diskStatus = "status.diskStatus.disk-0."
)

func TestWhenADiskTakesANewVolume(t *testing.T) {
	node := func(fields k.Map) k.Object {
		o := k.LonghornNode("a", 100)
		for path, value := range fields {
			o.Set(path, value)
		}
		return o
	}
	class := func(parameters k.Map) k.Object {
		parameters["dataLocality"] = "strict-local"
		return k.Class("c", k.LonghornDriver, parameters)
	}
	type objects = []k.Object
	tagged := node(k.Map{"spec.tags": []string{"rack", "big"}, diskSpec + "tags": []string{"ssd"}})
	noV2 := k.Node("a").Set("metadata.labels", k.Map{labelNoV2: "true"})
	image := func(selector, tag string) k.Object { return k.BackingImage("os").Set("spec."+selector, []string{tag}) }
	huge := func(filesystem string) k.Object {
		return k.LonghornNode("a", 40000).Set(diskStatus+"filesystemType", filesystem)
	}
	for name, c := range map[string]struct {
		changes objects
		fits    bool
	}{
		"empty": {nil, true},
		"exactly the promise": {
			objects{node(k.Map{diskSpec + "storageReserved": 20 * gib, diskStatus + "storageScheduled": 40 * gib})}, true,
		},
		"one byte past it": {
			objects{node(k.Map{diskSpec + "storageReserved": 20 * gib, diskStatus + "storageScheduled": 40*gib + 1})}, false,
		},
		"rounded up to 2 MiB": {
			objects{node(k.Map{diskStatus + "storageScheduled": 60*gib - mib}), k.Claim("x", "c", 0).
				Set("spec.resources.requests.storage", strconv.Itoa(40*gib+1))}, false,
		},
		"over-provisioned": {
			objects{node(k.Map{diskStatus + "storageScheduled": 160 * gib}), k.Setting(settingOverProvisioning, "200")}, true,
		},
		"a setting by engine": {
			objects{node(k.Map{diskStatus + "storageScheduled": 160 * gib}),
				k.Setting(settingOverProvisioning, `{"v1":"200","v2":"100"}`)}, true,
		},
		"a setting of nonsense": {objects{k.Setting(settingOverProvisioning, "lots")}, true},
		"at the least free":     {objects{node(k.Map{diskStatus + "storageAvailable": 25 * gib})}, false},
		"just above it":         {objects{node(k.Map{diskStatus + "storageAvailable": 25*gib + 1})}, true},
		"a lower least": {
			objects{node(k.Map{diskStatus + "storageAvailable": 25 * gib}), k.Setting(settingMinimalAvailable, "10")}, true,
		},
		"two small disks":      {objects{k.LonghornNode("a", 30, 30)}, false},
		"node not ready":       {objects{node(k.Map{"status.conditions": k.Conditions("Schedulable")})}, false},
		"kubelet not ready":    {objects{k.Node("a").Set("status.conditions", k.Conditions())}, false},
		"node not schedulable": {objects{node(k.Map{"status.conditions": k.Conditions("Ready")})}, false},
		"node closed":          {objects{node(k.Map{"spec.allowScheduling": false})}, false},
		"node evicted":         {objects{node(k.Map{"spec.evictionRequested": true})}, false},
		"disk not schedulable": {objects{node(k.Map{diskStatus + "conditions": k.Conditions("Ready")})}, false},
		"disk not ready": {
			objects{node(k.Map{diskStatus + "conditions": append(k.Conditions("Schedulable"),
				k.Map{"type": "Ready", "status": "False"})})}, false,
		},
		"disk closed":             {objects{node(k.Map{diskSpec + "allowScheduling": false})}, false},
		"disk evicted":            {objects{node(k.Map{diskSpec + "evictionRequested": true})}, false},
		"unreadable":              {objects{node(k.Map{diskStatus + "storageMaximum": "big"})}, false},
		"block disk, engine v1":   {objects{node(k.Map{diskSpec + "diskType": "block"})}, false},
		"block disk, engine v2":   {objects{node(k.Map{diskSpec + "diskType": "block"}), class(k.Map{"dataEngine": "v2"})}, true},
		"all tags":                {objects{tagged, class(k.Map{"nodeSelector": "big,rack", "diskSelector": "ssd"})}, true},
		"a node tag is missing":   {objects{tagged, class(k.Map{"nodeSelector": "big,ssd"})}, false},
		"part of a disk tag":      {objects{tagged, class(k.Map{"diskSelector": "ss"})}, false},
		"no selector":             {objects{tagged}, true},
		"tagged nodes set aside":  {objects{tagged, k.Setting(settingAnyNode, "false")}, false},
		"tagged disks set aside":  {objects{tagged, k.Setting(settingAnyDisk, "false")}, false},
		"untagged are not":        {objects{k.Setting(settingAnyNode, "false"), k.Setting(settingAnyDisk, "false")}, true},
		"16 TiB on ext4":          {objects{huge("ext2/ext3"), k.Claim("x", "c", 16<<10)}, false},
		"16 TiB on xfs":           {objects{huge("xfs"), k.Claim("x", "c", 16<<10)}, true},
		"v2 is off on the node":   {objects{node(k.Map{diskSpec + "diskType": "block"}), class(k.Map{"dataEngine": "v2"}), noV2}, false},
		"which leaves v1":         {objects{noV2}, true},
		"a backing image's tags":  {objects{tagged, class(k.Map{"backingImage": "os"}), image("diskSelector", "ssd")}, true},
		"its disk tag is missing": {objects{tagged, class(k.Map{"backingImage": "os"}), image("diskSelector", "nvme")}, false},
		"its node tag is missing": {objects{tagged, class(k.Map{"backingImage": "os"}), image("nodeSelector", "nvme")}, false},
		"an image yet to be made": {objects{tagged, class(k.Map{"backingImage": "os", "backingImageNodeSelector": "nvme"})}, false},
		"Longhorn's capacity":     {objects{k.LonghornNode("a", 30), k.Capacity("c", "a", 100)}, false},
	} {
		r := offline(t, k.Node("a"), node(nil), class(k.Map{}), k.Claim("x", "c", 40))
		r.put(c.changes...)
		assert.Equal(t, c.fits, r.nodesFor("x") != nil, name)
	}
}

// The replica is on "home", which has no room for another; "roomy" has; "small" never had. The pod may not have "barred".
func TestWhereABoundVolumeLeadsItsPod(t *testing.T) {
	type objects = []k.Object
	home := func() k.Object {
		return k.LonghornNode("home", 50).Set(diskStatus+"storageScheduled", 40*gib).
			Set(diskStatus+"scheduledReplica", k.Map{"x-r-home": 40 * gib})
	}
	replica := func(path string, value any) k.Object { return k.Replica("x", "home").Set(path, value) }
	volume := func(locality string) k.Object { return k.LonghornVolume("x", locality, 40) }
	failed := replica("spec.failedAt", "2026-01-02T00:00:00Z").Set("spec.rebuildRetryCount", 5)
	unready := home().Set("status.conditions", k.Conditions())
	attached := func(node string) k.Object {
		return volume("best-effort").Set("status.state", "attached").Set("status.currentNodeID", node)
	}
	atHome, withRoom, anywhere := []string{"home"}, []string{"roomy"}, []string{"home", "roomy", "small"}
	for name, c := range map[string]struct {
		changes objects
		want    []string
	}{
		"healthy":      {nil, atHome},
		"two replicas": {objects{k.Replica("x", "small")}, []string{"home", "small"}},
		"cordoned, but tolerated": {
			objects{k.Node("home").Set("spec.unschedulable", true), home().Set("spec.allowScheduling", false)}, atHome,
		},
		"failed for good":           {objects{failed}, withRoom},
		"failed, charged once":      {objects{replica("spec.failedAt", "once")}, []string{"home", "roomy"}},
		"failed, on a closed disk":  {objects{replica("spec.failedAt", "once"), home().Set(diskSpec+"allowScheduling", false)}, withRoom},
		"being deleted":             {objects{replica("metadata.deletionTimestamp", "2026-01-02T00:00:00Z")}, withRoom},
		"being evicted":             {objects{replica("spec.evictionRequested", true)}, withRoom},
		"its disk is evicted":       {objects{home().Set(diskSpec+"evictionRequested", true)}, withRoom},
		"its node is unready":       {objects{unready}, atHome},
		"a ready replica is better": {objects{unready, k.Replica("x", "small")}, []string{"small"}},
		"unready, and failed":       {objects{unready, replica("spec.failedAt", "once")}, withRoom},
		"never filled":              {objects{replica("spec.healthyAt", "")}, atHome},
		"rebuilding":                {objects{replica("spec.healthyAt", ""), k.Replica("x", "small")}, []string{"small"}},
		"rebuilding, charged once":  {objects{replica("spec.healthyAt", ""), k.Replica("x", "barred")}, []string{"home", "roomy"}},
		"still attached":            {objects{attached("small")}, []string{"small"}},
		"attached beside a replica": {objects{attached("small"), k.Replica("x", "small")}, []string{"small"}},
		"attached out of reach":     {objects{attached("barred")}, atHome},
		"attached for a clone":      {objects{attached("small").Set("status.frontendDisabled", true)}, atHome},
		"attached, migratable":      {objects{attached("small").Set("spec.accessMode", "rwx").Set("spec.migratable", true)}, atHome},
		"else any that is ready": {
			objects{failed, k.LonghornNode("roomy", 50).Set("status.conditions", k.Conditions())}, []string{"home", "small"},
		},
		"a strict clone waits":   {objects{volume("strict-local").Set("spec.dataSource", "vol://y"), replica("spec.nodeID", "")}, nil},
		"a strict restore waits": {objects{volume("strict-local").Set("spec.fromBackup", "s3://b"), replica("spec.nodeID", "")}, nil},
		"a strict restore is placed": {
			objects{volume("strict-local").Set("spec.fromBackup", "s3://b"), replica("spec.healthyAt", "")}, atHome,
		},
		"inactive":               {objects{replica("spec.active", false), k.Replica("x", "small")}, []string{"small"}},
		"not placed yet":         {objects{replica("spec.nodeID", "")}, withRoom},
		"too full to rebuild":    {objects{failed, volume("best-effort").Set("status.actualSize", 38*gib)}, anywhere},
		"the volume's selector":  {objects{failed, volume("best-effort").Set("spec.diskSelector", []string{"ssd"})}, anywhere},
		"strict, never attached": {objects{volume("strict-local"), replica("spec.healthyAt", "")}, atHome},
		"strict, not placed yet": {objects{volume("strict-local"), replica("spec.nodeID", "")}, withRoom},
		"disabled":               {objects{volume("disabled")}, anywhere},
		"shared by a manager":    {objects{volume("best-effort").Set("spec.accessMode", "rwx")}, anywhere},
		"migratable":             {objects{volume("best-effort").Set("spec.accessMode", "rwx").Set("spec.migratable", true)}, atHome},
		"erasure-coded":          {objects{volume("best-effort").Set("spec.dataLayout.type", "sharded")}, anywhere},
		"the driver's old name":  {objects{k.PV("x", "x", "", "io.rancher.longhorn", 40)}, atHome},
	} {
		r := offline(t, k.Node("home"), k.Node("roomy"), k.Node("small"), home(), k.LonghornNode("roomy", 50), k.LonghornNode("small", 10))
		r.put(k.Node("barred"), k.LonghornNode("barred", 50))
		r.put(k.Replicated("x", "best-effort", 40, "home")...)
		r.put(c.changes...)
		assert.ElementsMatch(t, c.want, r.nodesFor("x"), name)
	}
}

func TestAnUnboundClaimsModeComesFromItsClassOrTheDefault(t *testing.T) {
	r := offline(t, k.Class("c", k.LonghornDriver, nil), k.Claim("x", "c", 1), k.Claim("shared", "c", 1).
		Set("spec.accessModes", []string{"ReadWriteMany"}))
	assert.Empty(t, r.volumes("x"))
	r.put(k.Setting(settingLocality, "best-effort"))
	if volumes := r.volumes("x", "shared"); assert.Len(t, volumes, 1) {
		assert.EqualValues(t, "best-effort", volumes[0].Locality)
		assert.Equal(t, "pvc-uid-x", volumes[0].NewID)
	}
}

func TestADiskListsTheVolumesThatItsFiguresCount(t *testing.T) {
	r := offline(t, k.Node("a"), k.Replica("placed", "a"), k.Replica("failed", "a").Set("spec.failedAt", "once").
		Set("spec.rebuildRetryCount", 5),
		k.Replica("reused", "a").Set("spec.failedAt", "once"),
		k.Replica("x", "a").Set("metadata.name", "odd"),
		k.LonghornNode("a", 100).Set(diskStatus+"scheduledReplica", k.Map{"failed-r-a": 1, "odd": 1, "reused-r-a": 1, "unseen-r-12ab": 1}))
	assert.Equal(t, []string{"x", "reused", "unseen"}, r.pools("a")[0].Volumes)
}

func TestWhereACloneCanBeMade(t *testing.T) {
	type objects = []k.Object
	from := func(kind, name string) k.Object {
		return k.Claim("x", "c", 40).Set("spec.dataSource", k.Map{"kind": kind, "name": name})
	}
	snapshot := k.New("snapshot.storage.k8s.io/v1", "VolumeSnapshot", k.Namespace, "s", nil).
		Set("spec.source.persistentVolumeClaimName", "source")
	linked := k.Class("c", k.LonghornDriver, k.Map{"dataLocality": "strict-local", "cloneMode": "linked-clone"})
	written := k.LonghornVolume("source", "disabled", 40).Set("status.actualSize", 39*gib)
	for name, c := range map[string]struct {
		changes objects
		want    []string
	}{
		"of an empty volume":    {objects{from("PersistentVolumeClaim", "source")}, []string{"a", "b", "c", "tight"}},
		"its data must fit":     {objects{from("PersistentVolumeClaim", "source"), written}, []string{"a", "b", "c"}},
		"a snapshot's data too": {objects{from("VolumeSnapshot", "s"), snapshot, written}, []string{"a", "b", "c"}},
		"linked":                {objects{from("PersistentVolumeClaim", "source"), linked}, []string{"a", "b"}},
		"linked to a snapshot":  {objects{from("VolumeSnapshot", "s"), snapshot, linked}, []string{"a", "b"}},
	} {
		r := offline(t, k.LonghornClass("c", "strict-local"), k.Node("tight"), k.LonghornNode("tight", 50))
		for _, node := range []string{"a", "b", "c"} {
			r.put(k.Node(node), k.LonghornNode(node, 100))
		}
		r.put(k.Replicated("source", "disabled", 40, "a", "b")...)
		r.put(c.changes...)
		assert.ElementsMatch(t, c.want, r.nodesFor("x"), name)
	}
}

func TestANodeWithoutLonghornTakesNoPodOfIts(t *testing.T) {
	r := offline(t, k.Node("full"), k.Node("without"), k.LonghornClass("c", "best-effort"), k.Claim("x", "c", 40))
	assert.ElementsMatch(t, []string{"full", "without"}, r.nodesFor("x"), "nothing is known of Longhorn")
	r.put(k.LonghornNode("full", 1))
	assert.Equal(t, []string{"full"}, r.nodesFor("x"))
}

func TestAnEvictedPodIsNotDrawnBackByItsAttachment(t *testing.T) {
	r := offline(t, k.Replicated("x", "best-effort", 40, "home")...)
	r.put(k.LonghornVolume("x", "best-effort", 40).Set("status.state", "attached").Set("status.currentNodeID", "away"))
	pod := func() k.Object { return k.Pod("p", "", "x").Set("spec.nodeName", "away") }
	r.put(pod())
	r.drop(pod())
	assert.Equal(t, "away", r.volumes("x")[0].AttachedOn)
	r.put(pod().Set("status.conditions", k.Conditions("DisruptionTarget")))
	r.drop(pod())
	assert.Empty(t, r.volumes("x")[0].AttachedOn)
	r.put(pod().Set("metadata.uid", "next"))
	assert.Equal(t, "away", r.volumes("x")[0].AttachedOn)
}
