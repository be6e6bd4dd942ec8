package kubernetes

import (
	"context"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	k "github.com/berth/berth/test/kubernetes/kubetest"
)

func decodePod(t *testing.T, o k.Object) *Pod {
	var p Pod
	require.NoError(t, json.Unmarshal(encode(o), &p))
	return &p
}

func annotated(o k.Object, mode string) k.Object {
	if mode == "" {
		return o
	}
	return o.Annotated(LocalityAnnotation, mode)
}

func TestTheNearestAnnotationOutranksTheVolumesOwnMode(t *testing.T) {
	const strict, loose, off = "strict-local", "best-effort", "disabled"
	for _, c := range []struct{ pod, claim, class, volume, want string }{
		{"", "", "", off, ""}, {"", "", loose, off, loose}, {"", strict, loose, off, strict}, {loose, strict, off, off, loose},
		{off, strict, strict, loose, ""}, {"", "", off, loose, ""}, {"", "", "", loose, loose}, {"", loose, "", strict, loose},
	} {
		objects := k.Replicated("x", c.volume, 40, "a")
		annotated(objects[len(objects)-1], c.claim)
		r := offline(t, append(objects, k.Node("a"), k.LonghornNode("a", 100), annotated(k.LonghornClass(c.volume, c.volume), c.class))...)
		p := decodePod(t, annotated(k.Pod("p", "", "x"), c.pod))
		volumes, err := r.Volumes(t.Context(), p)
		require.NoError(t, err)
		assert.Equal(t, c.want != "", r.Follows(t.Context(), p), c)
		if c.want == "" {
			assert.Empty(t, volumes, c)
		} else if assert.Len(t, volumes, 1, c) {
			assert.EqualValues(t, c.want, volumes[0].Locality, c)
			assert.Equal(t, c.volume != loose, volumes[0].Remote, "only Longhorn's own setting moves data")
		}
	}
}

func TestAMisspeltAnnotationIsNamed(t *testing.T) {
	r := offline(t, annotated(k.LonghornClass("c", "disabled"), "Strict"), k.Claim("x", "c", 1))
	_, err := r.Volumes(t.Context(), decodePod(t, k.Pod("p", "", "x")))
	assert.EqualError(t, err, `berth/data-locality on storageclass c must be strict-local, best-effort or disabled, not "Strict"`)
}

func TestFollowsAnEphemeralVolumeBeforeItsClaimExists(t *testing.T) {
	r := offline(t, k.LonghornClass("off", "disabled"), k.LonghornClass("on", "best-effort").
		Annotated("storageclass.kubernetes.io/is-default-class", "true").Set("metadata.creationTimestamp", "2026-01-01T00:00:00Z"))
	follows := func(spec k.Map) bool {
		return r.Follows(t.Context(), decodePod(t, k.Pod("", "").Set("spec.volumes", []k.Map{
			{"name": "scratch", "ephemeral": k.Map{"volumeClaimTemplate": k.Map{"spec": spec}}},
		})))
	}
	assert.True(t, follows(k.Map{"storageClassName": "on"}))
	assert.True(t, follows(k.Map{}))
	assert.False(t, follows(k.Map{"storageClassName": "off"}))
	assert.False(t, follows(k.Map{"storageClassName": ""}))

	ended, end := context.WithCancel(t.Context())
	end()
	assert.False(t, r.Follows(ended, decodePod(t, k.Pod("p", "", "missing"))))
}

func TestRacksOfTheSameNameInTwoZonesAreApart(t *testing.T) {
	r := offline(t, k.Node("a").Set("metadata.labels", k.Map{"rack": "1", "zone": "x"}),
		k.Node("b").Set("metadata.labels", k.Map{"rack": "1", "zone": "y"}),
		k.Node("c").Set("metadata.labels", k.Map{"zone": "x", "racket": "1"}), k.Node("d"))
	require.NoError(t, r.sink.View(func(s *hoststate.Snapshot) {
		assert.NotEqual(t, s.Host("a").Domains[0], s.Host("b").Domains[0])
		assert.Equal(t, []string{"", s.Host("a").Domains[1]}, s.Host("c").Domains)
		assert.Empty(t, s.Host("d").Domains)
	}))
}
