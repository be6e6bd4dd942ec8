//go:build openstack

package source_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestVolumesAndTheirServers(t *testing.T) {
	env, ctx := cloudtest.New(t), t.Context()
	source := sourceOf(t, serviceAccount(t))
	id := env.NewVolume(t, env.Member, env.Hosts[1], object{"imageRef": env.Image})
	root := []object{{"uuid": id, "source_type": "volume", "destination_type": "volume", "boot_index": 0}}
	booted := env.AwaitActive(t, env.Boot("db").With("imageRef", "").With("block_device_mapping_v2", root).Create(t, env.Member.Nova))

	volume, err := source.Volume(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, env.Hosts[1].Pool, volume.Host)
	assert.Equal(t, env.Member.ProjectID, volume.ProjectID)
	assert.Equal(t, env.Image, volume.ImageProperties["image_id"])
	volumes, err := source.Volumes(ctx)
	require.NoError(t, err)
	assert.Contains(t, volumes, *volume)

	owners, err := sourceOf(t, env.Member).Volume(ctx, id)
	require.NoError(t, err)
	assert.True(t, owners.HostHidden)
	assert.False(t, volume.HostHidden)

	kind, err := source.VolumeType(ctx, volume.Type)
	require.NoError(t, err)
	byDefault, err := source.VolumeType(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, kind, byDefault)

	server, err := source.Server(ctx, booted.ID)
	require.NoError(t, err)
	var hints hoststate.Hints // Unknown, which is not the same as none.
	var pinnedZone *string
	if env.NewestMicroversion(t) >= 100 {
		hints, pinnedZone = hoststate.Hints{}, new("")
	}
	assert.Equal(t, openstack.Server{
		ID: booted.ID, Name: env.Name("db"), ProjectID: env.Member.ProjectID, Host: booted.Host, Status: "ACTIVE",
		AvailabilityZone: server.AvailabilityZone, Flavor: server.Flavor, VolumeIDs: []string{id}, Hints: hints,
		PinnedZone: pinnedZone,
	}, *server)
	assert.Positive(t, server.Flavor.MemoryMB)
	for host, listed := range map[string]bool{"": true, booted.Host: true, "no-such-host": false} {
		servers, err := source.Servers(ctx, host)
		require.NoError(t, err)
		assert.Equal(t, listed, slices.ContainsFunc(servers, func(s openstack.Server) bool { return s.ID == booted.ID }), host)
	}
}

func TestAnUnplacedVolumeIsNotAHiddenOne(t *testing.T) {
	env := cloudtest.New(t)
	var created struct{ Volume struct{ ID string } }
	env.Member.Cinder.Must(t, http.MethodPost, "/volumes", object{"volume": object{"name": env.Name("vast"), "size": 1 << 20}}, &created)

	volume, err := sourceOf(t, serviceAccount(t)).Volume(t.Context(), created.Volume.ID)
	require.NoError(t, err)
	assert.Empty(t, volume.Host)
	assert.False(t, volume.HostHidden)
}

func TestFlavorsImagesAndGroups(t *testing.T) {
	env, ctx := cloudtest.New(t), t.Context()
	source := sourceOf(t, serviceAccount(t))

	id := env.NewFlavor(t, "odd", 768)
	env.Admin.Nova.Must(t, http.MethodPost, "/flavors/"+id+"/os-extra_specs", object{"extra_specs": object{"trait:HW_CPU_X86_AVX2": "required"}}, nil)
	want := hoststate.Flavor{ID: id, Name: env.Name("odd"), VCPUs: 1, MemoryMB: 768, RootGB: 1, ExtraSpecs: map[string]string{"trait:HW_CPU_X86_AVX2": "required"}}
	flavor, err := source.Flavor(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, want, *flavor)
	flavors, err := source.Flavors(ctx)
	require.NoError(t, err)
	assert.Contains(t, flavors, want)

	var created struct{ ID string }
	env.Member.Glance.Must(t, http.MethodPost, "/v2/images", object{"name": env.Name("arm"), "hw_architecture": "aarch64"}, &created)
	t.Cleanup(func() { env.Member.Glance.Must(t, http.MethodDelete, "/v2/images/"+created.ID, nil, nil) })
	image, err := source.Image(ctx, created.ID)
	require.NoError(t, err)
	assert.Equal(t, hoststate.Image{ID: created.ID, Name: env.Name("arm"), Properties: map[string]string{"hw_architecture": "aarch64"}}, *image)

	var made struct {
		Group struct{ ID string } `json:"server_group"`
	}
	cloudtest.Microversion(env.Member.Nova, "2.64").Must(t, http.MethodPost, "/os-server-groups",
		object{"server_group": object{"name": env.Name("pairs"), "policy": "anti-affinity", "rules": object{"max_server_per_host": "2"}}}, &made)
	group, err := source.Group(ctx, made.Group.ID)
	require.NoError(t, err)
	assert.Equal(t, hoststate.Group{ID: made.Group.ID, ProjectID: env.Member.ProjectID, Policy: hoststate.AntiAffinity, Members: []string{}, MaxServersPerHost: 2}, *group)
}

func errorOf[T any](_ T, err error) error { return err }

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	source, ctx, id := sourceOf(t, serviceAccount(t)), t.Context(), uuid.NewString()
	for kind, err := range map[string]error{
		"volume":      errorOf(source.Volume(ctx, id)),
		"volume type": errorOf(source.VolumeType(ctx, id)),
		"group":       errorOf(source.Group(ctx, id)),
		"flavor":      errorOf(source.Flavor(ctx, id)),
		"image":       errorOf(source.Image(ctx, id)),
		"server":      errorOf(source.Server(ctx, id)),
	} {
		assert.ErrorIs(t, err, hoststate.ErrNotFound, kind)
	}
}
