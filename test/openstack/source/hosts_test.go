//go:build openstack

package source_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestHostsAgreeWithPlacement(t *testing.T) {
	env := cloudtest.New(t)
	group := env.NewGroup(t, env.Member, "anti-affinity")
	w := watch(t, serviceAccount(t)).refresh(t)
	id := env.Boot("web").Hint("group", group).Create(t, env.Member.Nova)
	name := env.AwaitActive(t, id).Host

	host := w.refresh(t).host(t, name)
	var placement struct {
		ProviderSummaries map[string]struct {
			Resources map[string]struct{ Capacity, Used int64 }
			Traits    []string
		} `json:"provider_summaries"`
	}
	placementOf(env).Must(t, http.MethodGet, "/allocation_candidates?resources=MEMORY_MB:1", nil, &placement)
	want := placement.ProviderSummaries[host.ProviderID]
	require.Contains(t, want.Resources, hoststate.ClassMemoryMB)
	for class, amounts := range want.Resources {
		resource := host.Resource(class)
		assert.Equal(t, amounts.Capacity, resource.Capacity(), class)
		assert.Equal(t, amounts.Used, resource.Used, class)
	}
	assert.Subset(t, host.Traits, want.Traits)
	assert.True(t, host.Up && host.Enabled && w.cloud.Live)
	assert.NotEmpty(t, host.HostIP)
	assert.NotEmpty(t, host.HypervisorType)
	assert.NotEmpty(t, host.CPUInfo)
	assert.Equal(t, []string{name}, w.hostsOf(id))
	assert.Contains(t, w.cloud.Groups, hoststate.Group{ID: group, ProjectID: env.Member.ProjectID, Policy: hoststate.AntiAffinity, Members: []string{id}})

	assert.LessOrEqual(t, w.refresh(t).calls.Load(), int64(20))

	deleteServer(t, env, id)
	assert.Empty(t, w.refresh(t).hostsOf(id))
	assert.Less(t, w.host(t, name).MemoryMB.Used, host.MemoryMB.Used)
}

func TestAMovingServerIsOnBothHosts(t *testing.T) {
	env := cloudtest.New(t)
	id := env.Boot("mover").Create(t, env.Member.Nova)
	from := env.AwaitActive(t, id).Host
	w := watch(t, serviceAccount(t)).refresh(t)

	env.Admin.Nova.Must(t, http.MethodPost, "/servers/"+id+"/action", object{"migrate": nil}, nil)
	moved := env.AwaitServer(t, id)
	require.Equal(t, "VERIFY_RESIZE", moved.Status)
	assert.ElementsMatch(t, []string{from, moved.Host}, w.refresh(t).hostsOf(id))
	assert.ElementsMatch(t, []string{from, moved.Host}, watch(t, serviceAccount(t)).refresh(t).hostsOf(id), "after a restart")

	env.Admin.Nova.Must(t, http.MethodPost, "/servers/"+id+"/action", object{"confirmResize": nil}, nil)
	berthtest.Eventually(t, "the source host is freed", func() error {
		if on := w.refresh(t).hostsOf(id); !slices.Equal(on, []string{moved.Host}) {
			return fmt.Errorf("on %v", on)
		}
		return nil
	})
}

func TestFailedAndDeletedServersAreGone(t *testing.T) {
	env := cloudtest.New(t)
	running := env.Boot("running").Create(t, env.Member.Nova)
	failed := env.Boot("failed").With("flavorRef", env.NewFlavor(t, "vast", 1<<30)).Create(t, env.Member.Nova)
	deleted := env.Boot("deleted").Create(t, env.Member.Nova)
	env.AwaitServers(t, "")
	deleteServer(t, env, deleted)

	w := watch(t, serviceAccount(t))
	w.pending = []hoststate.Pending{
		{InstanceID: running, Accepted: true}, {InstanceID: failed, Accepted: true}, {InstanceID: deleted, Accepted: true},
		{InstanceID: uuid.NewString()},
	}
	assert.ElementsMatch(t, []string{failed, deleted}, w.refresh(t).cloud.Gone)
}

func TestNestedAndSharingProvidersSupplyTheirHost(t *testing.T) {
	env := cloudtest.New(t)
	w := watch(t, serviceAccount(t)).refresh(t)
	name, placement := env.Hosts[0].Name, placementOf(env)
	root := w.host(t, name).ProviderID
	// put replaces a part of a provider at its current generation.
	put := func(id, part string, value any) {
		var provider struct{ Generation int }
		placement.Must(t, http.MethodGet, "/resource_providers/"+id, nil, &provider)
		placement.Must(t, http.MethodPut, "/resource_providers/"+id+"/"+part, object{part: value, "resource_provider_generation": provider.Generation}, nil)
	}
	add := func(parent any, class string, total int) string {
		id := uuid.NewString()
		placement.Must(t, http.MethodPost, "/resource_providers", object{"uuid": id, "name": env.Name(id), "parent_provider_uuid": parent}, nil)
		t.Cleanup(func() { placement.Must(t, http.MethodDelete, "/resource_providers/"+id, nil, nil) })
		put(id, "inventories", object{class: object{"total": total}})
		return id
	}
	card := add(root, "VGPU", 4)
	add(root, "VGPU", 2)
	shared, aggregate := add(nil, "IPV4_ADDRESS", 100), uuid.NewString()
	put(shared, "traits", []string{"MISC_SHARES_VIA_AGGREGATE"})
	put(shared, "aggregates", []string{aggregate})
	var was struct{ Aggregates []string }
	placement.Must(t, http.MethodGet, "/resource_providers/"+root+"/aggregates", nil, &was)
	put(root, "aggregates", append(slices.Clone(was.Aggregates), aggregate))
	t.Cleanup(func() { put(root, "aggregates", was.Aggregates) })
	consumer := allocate(t, env, map[string]object{card: {"VGPU": 1}, shared: {"IPV4_ADDRESS": 10}})

	host := w.refresh(t).host(t, name)
	gpus, addresses := host.Resource("VGPU"), host.Resource("IPV4_ADDRESS")
	assert.EqualValues(t, 6, gpus.Capacity())
	assert.EqualValues(t, 3, gpus.Room(), "one server cannot span two cards")
	assert.EqualValues(t, 90, addresses.Room())
	assert.Equal(t, []string{name}, w.hostsOf(consumer))
	assert.NotContains(t, w.host(t, env.Hosts[1].Name).Resources, "IPV4_ADDRESS")
}

func TestAggregatesAndDisabledHosts(t *testing.T) {
	env := cloudtest.New(t)
	w := watch(t, serviceAccount(t)).refresh(t)
	name, nova := env.Hosts[0].Name, env.Admin.Nova
	var created struct {
		Aggregate struct {
			ID   int
			UUID string
		}
	}
	cloudtest.Microversion(nova, "2.41").Must(t, http.MethodPost, "/os-aggregates", object{"aggregate": object{"name": env.Name("rack")}}, &created)
	path := fmt.Sprint("/os-aggregates/", created.Aggregate.ID)
	t.Cleanup(func() { nova.Must(t, http.MethodDelete, path, nil, nil) })
	nova.Must(t, http.MethodPost, path+"/action", object{"set_metadata": object{"metadata": object{"ssd": "true"}}}, nil)
	nova.Must(t, http.MethodPost, path+"/action", object{"add_host": object{"host": name}}, nil)
	t.Cleanup(func() {
		nova.Must(t, http.MethodPost, path+"/action", object{"remove_host": object{"host": name}}, nil)
	})
	service := object{"host": name, "binary": "nova-compute"}
	nova.Must(t, http.MethodPut, "/os-services/disable", service, nil)
	t.Cleanup(func() { nova.Must(t, http.MethodPut, "/os-services/enable", service, nil) })

	assert.False(t, w.refresh(t).host(t, name).Enabled)
	assert.Contains(t, w.cloud.Aggregates, hoststate.Aggregate{
		ID: created.Aggregate.UUID, Name: env.Name("rack"), Hosts: []string{name}, Metadata: map[string]string{"ssd": "true"},
	})
}

func TestPools(t *testing.T) {
	env := cloudtest.New(t)
	cloud, err := sourceOf(t, serviceAccount(t)).Read(t.Context())
	require.NoError(t, err)
	i := slices.IndexFunc(cloud.Pools, func(p hoststate.Pool) bool { return p.Name == env.Hosts[0].Pool })
	require.GreaterOrEqual(t, i, 0)
	pool := cloud.Pools[i]
	assert.Equal(t, hoststate.CapacityKnown, pool.Total.Kind)
	assert.Positive(t, pool.Room(false).GB)
	assert.NotEmpty(t, pool.Zone)
	assert.NotEmpty(t, pool.Protocol)
	assert.Contains(t, pool.Capabilities, "volume_backend_name")
	assert.WithinDuration(t, time.Now(), pool.ReportedAt, 30*time.Minute)
}

func TestARevokedTokenIsReplaced(t *testing.T) {
	env := cloudtest.New(t)
	w := watch(t, env.NewUser(t, "reader", serviceAccount(t), "admin")).refresh(t)
	token, err := w.session.Token(t.Context())
	require.NoError(t, err)
	env.Admin.Keystone.With("X-Subject-Token", token).Must(t, http.MethodDelete, "/auth/tokens", nil, nil)

	// Each worker of Keystone may accept the token once more, and the other services for a while.
	berthtest.Eventually(t, "the session has another token", func() error {
		identity, err := w.session.Validate(t.Context(), env.Member.SignInAgain(t).Token)
		require.NoError(t, err)
		assert.Equal(t, env.Member.ProjectID, identity.ProjectID)
		fresh, err := w.session.Token(t.Context())
		if err == nil && fresh == token {
			return errors.New("it still has the revoked one")
		}
		return err
	})
	assert.NotEmpty(t, w.refresh(t).cloud.Hosts)
}
