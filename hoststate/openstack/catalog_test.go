package openstack

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

func errorOf[T any](_ T, err error) error { return err }

func lookUpAll(ctx context.Context, s *Source, id string) map[string]error {
	return map[string]error{
		"volume": errorOf(s.Volume(ctx, id)), "type": errorOf(s.VolumeType(ctx, id)), "group": errorOf(s.Group(ctx, id)),
		"flavor": errorOf(s.Flavor(ctx, id)), "image": errorOf(s.Image(ctx, id)), "server": errorOf(s.Server(ctx, id)),
	}
}

func TestAFaultIsNeitherAnAnswerNorNotFound(t *testing.T) {
	cloud := newFakeCloud(0)
	source := cloud.source(t, Options{})
	for name, fault := range faults {
		cloud.on("/", fault)
		errs := lookUpAll(t.Context(), source, id(1))
		errs["default type"] = errorOf(source.VolumeType(t.Context(), ""))
		for kind, err := range errs {
			assert.ErrorContains(t, err, faultErrors[name], "%s, %s", kind, name)
			assert.NotErrorIs(t, err, hoststate.ErrNotFound, "%s, %s", kind, name)
		}
	}
	cloud.on("/", answer(http.StatusNotFound, "no route"))
	assert.NotErrorIs(t, errorOf(source.Volume(t.Context(), id(1))), hoststate.ErrNotFound)

	cloud.on("/", nil)
	for kind, err := range lookUpAll(t.Context(), source, id(1)) {
		assert.ErrorIs(t, err, hoststate.ErrNotFound, kind)
	}
}

func TestAMalformedIDReachesNoPath(t *testing.T) {
	cloud := newFakeCloud(0)
	source := cloud.source(t, Options{})
	for _, bad := range []string{"detail", "..", "a/b", "a?b", "urn:uuid:" + id(1)} {
		for kind, err := range lookUpAll(t.Context(), source, bad) {
			assert.ErrorIs(t, err, hoststate.ErrNotFound, "%s %q", kind, bad)
		}
		assert.Equal(t, []string{"/volume/v3/types"}, cloud.takeCalls())
	}
}

func TestAVolumesHostIsKnownUnplacedOrHidden(t *testing.T) {
	cloud := newFakeCloud(0)
	source := cloud.source(t, Options{})
	for fields, want := range map[string]hoststate.Volume{
		`"os-vol-tenant-attr:tenant_id": "p", "os-vol-host-attr:host": "h@b#p", "cluster_name": "c@b"`: {
			ProjectID: "p", Host: "h@b#p", Cluster: "c@b",
		},
		`"os-vol-tenant-attr:tenant_id": "p", "os-vol-host-attr:host": null`: {ProjectID: "p"},
		`"size": 2`: {ProjectID: noProject, HostHidden: true, SizeGB: 2},
	} {
		cloud.on("/volume/", answer(http.StatusOK, `{"volume": {"id": "v", `+fields+`}}`))
		got, err := source.Volume(t.Context(), id(1))
		require.NoError(t, err)
		want.ID = "v"
		assert.Equal(t, want, *got)
	}
}

func TestAnOldCinderIsAskedForANewMicroversionOnce(t *testing.T) {
	cloud := newFakeCloud(0)
	cloud.on("/volume/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("OpenStack-API-Version") != "volume 3.0" {
			w.WriteHeader(http.StatusNotAcceptable)
		}
		_, _ = w.Write([]byte(`{"volume": {"id": "v"}}`))
	})
	source := cloud.source(t, Options{})
	for range 2 {
		require.NoError(t, errorOf(source.Volume(t.Context(), id(1))))
	}
	assert.Len(t, cloud.takeCalls(), 3)
}

func TestAVolumeTypesIDOutranksAName(t *testing.T) {
	cloud := newFakeCloud(0)
	cloud.add("/volume/v3/types", object{"id": "a", "name": "b"})
	cloud.add("/volume/v3/types", object{"id": "b", "name": "fast"})
	source := cloud.source(t, Options{})
	for _, name := range []string{"b", "fast"} {
		found, err := source.VolumeType(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, "b", found.ID)
	}
	byDefault, err := source.VolumeType(t.Context(), "")
	require.NoError(t, err)
	assert.Nil(t, byDefault)
}

func TestAFlavorWithHiddenExtraSpecsIsAnError(t *testing.T) {
	cloud := newFakeCloud(0)
	cloud.on("/compute/", answer(http.StatusOK, `{"flavor": {"id": "1", "vcpus": 1, "ram": 512, "swap": ""}}`))
	assert.ErrorContains(t, errorOf(cloud.source(t, Options{}).Flavor(t.Context(), "1")), "extra specs")
}
