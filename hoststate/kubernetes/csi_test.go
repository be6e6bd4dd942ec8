package kubernetes

import (
	"testing"

	"github.com/stretchr/testify/assert"

	k "github.com/berth/berth/test/kubernetes/kubetest"
)

const driver = "other.example.org"

func csiRig(t *testing.T) *rig {
	// Capacities come first, as they may in the lists.
	return offline(t, k.Capacity("c", "a", 100), k.Capacity("c", "b", 20), k.Capacity("unrelated", "b", 500),
		k.Node("a"), k.Node("b"), k.Node("none"), k.Class("c", driver, nil), k.Claim("x", "c", 40), k.Driver(driver, true))
}

func selected(claim k.Object, node string) k.Object {
	return claim.Set("metadata.annotations", k.Map{"volume.kubernetes.io/selected-node": node})
}

func TestNodesForAnotherDriversClaim(t *testing.T) {
	type objects = []k.Object
	bound := func() objects { return k.Bound("x", "c", driver, 40) }
	all := []string{"a", "b", "none"}
	for name, c := range map[string]struct {
		changes objects
		want    []string
	}{
		"unbound":               {nil, []string{"a"}},
		"unbound, no room":      {objects{k.Capacity("c", "a", 39)}, nil},
		"a limit on one volume": {objects{k.Capacity("c", "a", 100).Set("maximumVolumeSize", "30Gi")}, nil},
		"only that limit": {
			objects{k.Capacity("c", "a", 0).Set("capacity", nil).Set("maximumVolumeSize", "40Gi")}, []string{"a"},
		},
		"a spare PV may serve":   {objects{k.Capacity("c", "a", 39), k.PV("spare", "", "c", driver, 40).Set("spec.claimRef", nil)}, all},
		"a node loses its label": {objects{k.Node("a").Set("metadata.labels", k.Map{})}, nil},
		"storage of several nodes": {
			objects{k.Capacity("c", "zone", 1).Set("nodeTopology.matchLabels", k.Map{"kubernetes.io/os": "linux"})}, all,
		},
		"a class with no capacity": {objects{k.Claim("x", "plain", 40)}, all},
		"a thin pool":              {objects{k.Capacity("c", "a", 10).Set("maximumVolumeSize", "40Gi")}, []string{"a"}},
		"capacities do not count":  {objects{k.Driver(driver, false)}, all},
		"no CSIDriver":             {objects{k.Class("c", "unlisted.example.org", nil)}, all},
		"bound":                    {bound(), all},
		"bound, annotated":         {objects{bound()[0], bound()[1].Annotated(LocalityAnnotation, "best-effort")}, []string{"a"}},
		"bound, annotated strict": {
			objects{bound()[0], selected(bound()[1], "b").Annotated(LocalityAnnotation, "strict-local")}, []string{"b"},
		},
		"bound, no room":            {append(bound(), k.Capacity("c", "a", 39)), all},
		"bound, made on a full one": {objects{bound()[0], selected(bound()[1], "b")}, all},
		"bound and pinned":          {objects{bound()[0].Set("spec.nodeAffinity", k.Map{}), bound()[1]}, all},
	} {
		r := csiRig(t)
		r.put(c.changes...)
		assert.ElementsMatch(t, c.want, r.nodesFor("x"), name)
	}
}

func TestASegmentIsLocalWhileOneNodeIsInIt(t *testing.T) {
	inZone := func(name string) k.Object { return k.Node(name).Set("metadata.labels.zone", "z") }
	r := offline(t, inZone("a"), k.Claim("x", "c", 40), k.Capacity("c", "z", 1).Set("nodeTopology.matchLabels", k.Map{"zone": "z"}))
	assert.Len(t, r.pools("a"), 1)
	r.put(inZone("b"))
	assert.Empty(t, r.pools("a"))
	assert.Empty(t, r.volumes("x"))
	r.drop(inZone("a"))
	assert.Len(t, r.pools("b"), 1)
	r.drop(k.Capacity("c", "z", 1))
	assert.Empty(t, r.pools("b"))
	assert.Empty(t, r.cluster.segmentsOfClass)
}

func TestWhichVolumesANewFigureCounts(t *testing.T) {
	r := csiRig(t)
	counted := func() []string { return r.pools("a")[0].Volumes }
	r.put(selected(k.Claim("x", "c", 40), "a"), selected(k.Claim("y", "c", 10), "a"), k.Capacity("c", "a", 90))
	assert.Empty(t, counted(), "the fall does not cover both")
	r.put(selected(k.Claim("y", "c", 10), "a").Set("spec.volumeName", "y"), k.Node("a").Set("spec.unschedulable", true))
	assert.Empty(t, counted(), "the figure is older than the binding")
	r.put(k.Capacity("c", "a", 89))
	assert.Equal(t, []string{"pvc-uid-y"}, counted())
	r.put(k.Capacity("c", "a", 49))
	assert.ElementsMatch(t, []string{"pvc-uid-x", "pvc-uid-y"}, counted())
}
