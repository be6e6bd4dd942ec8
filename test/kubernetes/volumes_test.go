//go:build kubernetes

package kubernetes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const (
	localityAnnotation = "berth/data-locality"
	otherDriver        = "other.example.org"
	diskSpec           = "spec.disks.disk-0."
	diskStatus         = "status.diskStatus.disk-0."
)

// scene is one case: a pod and a claim of its name, and two nodes of its own. The pod itself
// prefers the node "near", so it reaches "far" only if Berth insists.
type scene struct {
	name, near, far string
	objects         []k.Object
}

// put adds objects, each in place of any of the same kind and name.
func (s *scene) put(objects ...k.Object) {
	for _, o := range objects {
		s.objects = append(slices.DeleteFunc(s.objects, func(old k.Object) bool { return old.Path() == o.Path() }), o)
	}
}

// the returns the object that is like another, to be changed.
func (s *scene) the(like k.Object) k.Object {
	return s.objects[slices.IndexFunc(s.objects, func(o k.Object) bool { return o.Path() == like.Path() })]
}

func (s *scene) pod() k.Object                  { return s.the(k.Pod(s.name, "")) }
func (s *scene) claim() k.Object                { return s.the(k.Claim(s.name, "", 0)) }
func (s *scene) volume() k.Object               { return s.the(k.LonghornVolume(s.name, "", 0)) }
func (s *scene) replica(node string) k.Object   { return s.the(k.Replica(s.name, node)) }
func (s *scene) storageOn(node string) k.Object { return s.the(k.LonghornNode(node)) }

func (s *scene) replicated(mode string, nodes ...string) {
	s.put(k.Replicated(s.name, mode, 40, nodes...)...)
}

func (s *scene) fresh(driver string, parameters k.Map) {
	s.put(k.Class(s.name, driver, parameters), k.Claim(s.name, s.name, 40))
}

func (s *scene) boundElsewhere() {
	s.put(k.Class(s.name, otherDriver, nil), k.Capacity(s.name, s.near, 1), k.Capacity(s.name, s.far, 100))
	s.put(k.Bound(s.name, s.name, otherDriver, 40)...)
	s.claim().Annotated("volume.kubernetes.io/selected-node", s.far)
}

var notReady = []k.Map{{"type": "Ready", "status": "False", "reason": "ManagerPodDown"}}

func TestWhatDrawsAPod(t *testing.T) {
	const insists, leavesIt = true, false
	cases := map[string]struct {
		far   bool
		setUp func(s *scene)
	}{
		"never filled": {insists, func(s *scene) {
			s.replicated(bestEffort, s.far)
			s.replica(s.far).Set("spec.healthyAt", "")
		}},
		"disabled": {leavesIt, func(s *scene) { s.replicated("disabled", s.far) }},
		"annotated pod": {insists, func(s *scene) {
			s.replicated("disabled", s.far)
			s.pod().Annotated(localityAnnotation, strictLocal)
			s.claim().Annotated(localityAnnotation, "disabled")
		}},
		"annotated claim": {insists, func(s *scene) {
			s.replicated("disabled", s.far)
			s.claim().Annotated(localityAnnotation, bestEffort)
		}},
		"annotated class": {insists, func(s *scene) {
			s.put(k.LonghornVolume(s.name, "disabled", 40), k.Replica(s.name, s.far),
				k.LonghornClass(s.name, "disabled").Annotated(localityAnnotation, bestEffort))
			s.put(k.Bound(s.name, s.name, k.LonghornDriver, 40)...)
		}},
		"opted out": {leavesIt, func(s *scene) {
			s.replicated(bestEffort, s.far)
			s.pod().Annotated(localityAnnotation, "disabled")
		}},
		"no Longhorn": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": bestEffort})
			s.objects = slices.DeleteFunc(s.objects, func(o k.Object) bool { return o.Path() == k.LonghornNode(s.near).Path() })
			s.put(k.LonghornNode(s.far, 1))
		}},
		"Longhorn not ready": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": bestEffort})
			s.put(k.LonghornNode(s.far, 1), k.LonghornNode(s.near, 100).Set("status.conditions", notReady))
		}},
		"briefly unready": {insists, func(s *scene) {
			s.replicated(bestEffort, s.far)
			s.storageOn(s.far).Set("status.conditions", notReady)
		}},
		"still attached": {insists, func(s *scene) {
			s.replicated(bestEffort, s.near)
			s.volume().Set("status.state", "attached").Set("status.currentNodeID", s.far)
		}},
		"failed replica": {insists, func(s *scene) {
			s.replicated(bestEffort, s.far)
			s.replica(s.far).Set("spec.failedAt", "2026-01-02T00:00:00Z")
			s.put(k.LonghornNode(s.near, 10), k.LonghornNode(s.far, 50).Set(diskStatus+"storageScheduled", 40*k.GiB).
				Set(diskStatus+"scheduledReplica", k.Map{s.replica(s.far).Name(): 40 * k.GiB}))
		}},
		"v2 turned off": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": bestEffort, "dataEngine": "v2"})
			s.storageOn(s.near).Set(diskSpec+"diskType", "block")
			s.the(k.Node(s.near))["metadata"].(k.Map)["labels"].(k.Map)["node.longhorn.io/disable-v2-data-engine"] = "true"
		}},
		"backing image": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": strictLocal, "backingImage": s.name})
			s.put(k.BackingImage(s.name).Set("spec.diskSelector", []string{"images"}))
			s.storageOn(s.far).Set(diskSpec+"tags", []string{"images"})
		}},
		"linked clone": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": bestEffort, "dataEngine": "v2", "cloneMode": "linked-clone"})
			s.claim().Set("spec.dataSource", k.Map{"kind": "PersistentVolumeClaim", "name": s.name + "-source"})
			s.put(k.Replicated(s.name+"-source", "disabled", 40, s.far)...)
			s.storageOn(s.near).Set(diskSpec+"diskType", "block")
			s.storageOn(s.far).Set(diskSpec+"diskType", "block")
		}},
		"full clone": {insists, func(s *scene) {
			s.fresh(k.LonghornDriver, k.Map{"dataLocality": bestEffort})
			s.claim().Set("spec.dataSource", k.Map{"kind": "PersistentVolumeClaim", "name": s.name + "-source"})
			s.put(k.Replicated(s.name+"-source", "disabled", 40)...)
			s.put(k.LonghornVolume(s.name+"-source", "disabled", 40).Set("status.actualSize", 39*k.GiB), k.LonghornNode(s.near, 50))
		}},
		"another driver": {leavesIt, (*scene).boundElsewhere},
		"another driver, no preference": {insists, func(s *scene) {
			s.boundElsewhere()
			s.pod().Set("spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution", nil)
		}},
		"another driver, annotated": {insists, func(s *scene) {
			s.boundElsewhere()
			s.claim().Annotated(localityAnnotation, bestEffort)
		}},
		"maximum volume size": {leavesIt, func(s *scene) {
			s.fresh(otherDriver, nil)
			s.put(k.Capacity(s.name, s.near, 10).Set("maximumVolumeSize", "50Gi"), k.Capacity(s.name, s.far, 100))
		}},
		"capacities do not count": {leavesIt, func(s *scene) {
			s.fresh("untracked.example.org", nil)
			s.put(k.Capacity(s.name, s.near, 1), k.Capacity(s.name, s.far, 100))
		}},
	}
	c, scenes := k.Open(t), map[string]*scene{}
	objects, pods := []k.Object{k.Driver(otherDriver, true), k.Driver("untracked.example.org", false)}, []k.Object{}
	for title, each := range cases {
		name := strings.ToLower(strings.NewReplacer(", ", "-", " ", "-").Replace(title))
		s := &scene{name: name, near: name + "-near", far: name + "-far"}
		s.put(k.Node(s.near), k.Node(s.far), k.LonghornNode(s.near, 100), k.LonghornNode(s.far, 100),
			preferring(limitedTo(k.Pod(name, k.WithBerth, name), s.near, s.far), s.near))
		each.setUp(s)
		pod := s.pod()
		objects = append(objects, slices.DeleteFunc(slices.Clone(s.objects), func(o k.Object) bool { return o.Path() == pod.Path() })...)
		scenes[title], pods = s, append(pods, pod)
	}
	c.Create(t, objects...)
	c.Extend(t)
	c.Create(t, pods...)
	for title, s := range scenes {
		t.Run(title, func(t *testing.T) {
			var node string
			if s.claim().Text("spec", "volumeName") == "" {
				node = awaitSelected(t, c, s.name)
			} else {
				node = c.Placed(t, s.pod())[0]
			}
			assert.Equal(t, map[bool]string{true: s.far, false: s.near}[cases[title].far], node)
		})
	}
}

// Longhorn attaches a volume that it restores to a node of its own choice, where a strict-local replica then stays.
func TestAStrictRestoreIsWaitedFor(t *testing.T) {
	c := longhornCluster(t, 3, each(100))
	c.Create(t, append(k.Bound("data", strictLocal, k.LonghornDriver, 40),
		k.LonghornVolume("data", strictLocal, 40).Set("spec.fromBackup", "s3://backups?backup=b&volume=v"))...)
	c.Extend(t)
	pod := preferring(k.Pod("p", k.WithBerth, "data"), nodeName(0))
	c.Create(t, pod)
	assert.Contains(t, c.Refused(t, pod), "didn't hold the replica of a strict-local volume (Berth)")
	c.Create(t, k.Replica("data", nodeName(2)).Set("spec.healthyAt", ""))
	assert.Equal(t, []string{nodeName(2)}, c.Placed(t, pod))
}

func TestAMisspeltAnnotationShowsOnThePod(t *testing.T) {
	c := longhornCluster(t, 1, each(100))
	c.Create(t, k.Claim("data", bestEffort, 1).Annotated(localityAnnotation, "strict"))
	c.Extend(t)
	pod := k.Pod("p", k.WithBerth, "data")
	c.Create(t, pod)
	berthtest.Eventually(t, "the pod's status names the annotation", func() error {
		status := fmt.Sprint(c.List(t, pod)["p"]["status"])
		if !strings.Contains(status, `on persistentvolumeclaim data must be strict-local, best-effort or disabled, not "strict"`) {
			return errors.New(status)
		}
		return nil
	})
}

func TestLonghornsDefinitionsRefuseAnotherShape(t *testing.T) {
	c := k.Open(t)
	for complaint, o := range map[string]k.Object{
		"unknown field":     k.Replica("x", "a").Set("spec.node", "a"),
		"Unsupported value": k.LonghornVolume("x", "local", 1),
	} {
		assert.ErrorContains(t, c.Try("POST", o.Collection()+"?fieldValidation=Strict", o, nil), complaint)
	}
}
