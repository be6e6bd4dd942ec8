//go:build openstack

package allocation

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack/placement"
)

func (c *cloud) newHost(t testing.TB, vcpus int64) string {
	p := hoststate.Provider{ID: newID(), Inventories: map[string]hoststate.Inventory{
		"VCPU": stock(vcpus, 2), "MEMORY_MB": stock(1<<30, 1), "DISK_GB": stock(1<<30, 1),
	}}
	c.add(t, p)
	return p.ID
}

func (c *cloud) get(t testing.TB, id string) placement.Consumer {
	consumer, err := c.Get(t.Context(), id)
	require.NoError(t, err)
	return consumer
}

func TestAConsumersLife(t *testing.T) {
	c, ctx := newCloud(t), t.Context()
	source, target := c.newHost(t, 8), c.newHost(t, 8)
	id, first := c.newConsumer(t), resources{source: {"VCPU": 2}}
	require.Nil(t, c.get(t, id).Generation)
	require.NoError(t, c.Set(ctx, consumers{id: c.holding(nil, nil)}), "deleting nothing")

	require.NoError(t, c.Set(ctx, consumers{id: c.holding(first, nil)}))
	held := c.get(t, id)
	require.Equal(t, c.holding(first, new(int64(1))), held)
	require.ErrorIs(t, c.Set(ctx, consumers{id: c.holding(first, nil)}), placement.ErrConsumerChanged)

	both := placement.Merge(held.Resources, resources{source: {"VCPU": 6}, target: {"VCPU": 4}})
	require.NoError(t, c.Set(ctx, consumers{id: c.holding(both, held.Generation)}))
	require.ErrorIs(t, c.Set(ctx, consumers{id: c.holding(nil, held.Generation)}), placement.ErrConsumerChanged)
	held = c.get(t, id)
	require.Equal(t, resources{source: {"VCPU": 2}, target: {"VCPU": 4}}, held.Resources)

	require.NoError(t, c.Set(ctx, consumers{id: c.holding(nil, held.Generation)}))
	require.Empty(t, c.get(t, id).Resources)
	require.NoError(t, c.Set(ctx, consumers{id: c.holding(first, nil)}), "a deleted consumer can claim again")
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	c := newCloud(t)
	host, gone := c.newHost(t, 8), newID()
	good, bad := c.newConsumer(t), c.newConsumer(t)
	for why, refused := range map[string]struct {
		asked resources
		named string
	}{
		"capacity":     {resources{host: {"VCPU": 8}}, host},
		"step size":    {resources{host: {"VCPU": 1}}, host},
		"no inventory": {resources{host: {"VGPU": 1}}, host},
		"no provider":  {resources{gone: {"VCPU": 2}}, gone},
		"no class":     {resources{host: {"CUSTOM_NONSUCH": 1}}, ""},
	} {
		err := c.Set(t.Context(), consumers{
			good: c.holding(resources{host: {"VCPU": 2}}, nil), bad: c.holding(refused.asked, nil),
		})
		assert.Equal(t, &placement.NoRoom{ProviderID: refused.named}, err, why)
		assert.Empty(t, c.get(t, good).Resources, why)
	}
	half := c.holding(resources{host: {"VCPU": 4}}, nil)
	require.NoError(t, c.Set(t.Context(), consumers{good: half, bad: half}))
	require.Equal(t, half.Resources, c.get(t, bad).Resources)
}

func TestAClaimFollowsOneOnAProviderThatIsGone(t *testing.T) {
	c := newCloud(t)
	host, id := c.newHost(t, 8), c.newConsumer(t)
	claim := func(provider string) error {
		return c.Set(t.Context(), consumers{id: c.holding(resources{provider: {"VCPU": 2}}, nil)})
	}
	for range 2 {
		gone := newID()
		require.Equal(t, &placement.NoRoom{ProviderID: gone}, claim(gone))
	}
	require.NoError(t, claim(host))
	require.ErrorIs(t, claim(host), placement.ErrConsumerChanged)
}

// The host has room for all, since Placement itself may overfill a provider when writes overlap.
func TestRacingClaimsAllLand(t *testing.T) {
	c := newCloud(t)
	host, results := c.newHost(t, 16), make(chan error)
	for range 8 {
		id := c.newConsumer(t)
		go func() { results <- c.Set(t.Context(), consumers{id: c.holding(resources{host: {"VCPU": 2}}, nil)}) }()
	}
	for range 8 {
		assert.NoError(t, <-results)
	}
	var answer struct{ Usages amounts }
	c.api.Must(t, http.MethodGet, "/resource_providers/"+host+"/usages", nil, &answer)
	require.EqualValues(t, 16, answer.Usages["VCPU"])
}

// BenchmarkClaim times the write of a new consumer, and the other forms that it could take.
func BenchmarkClaim(b *testing.B) {
	c := newCloud(b)
	size := amounts{"VCPU": 2, "MEMORY_MB": 512, "DISK_GB": 1}
	host := c.newHost(b, 1<<30)
	body := object{
		"allocations": object{host: object{"resources": size}}, "consumer_generation": nil,
		"project_id": c.account.ProjectID, "user_id": c.account.UserID,
	}
	call := c.session.Placement
	for name, write := range map[string]func(id string) error{
		"Set": func(id string) error {
			return c.Set(b.Context(), consumers{id: c.holding(resources{host: size}, nil)})
		},
		"POST": func(id string) error {
			return call("allocations").Do(b.Context(), http.MethodPost, object{id: body}, nil)
		},
		"1.28": func(id string) error {
			return call("allocations", id).At("1.28").Do(b.Context(), http.MethodPut, body, nil)
		},
		"Get": func(id string) error { _, err := c.Get(b.Context(), id); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, write(c.newConsumer(b)))
			}
		})
	}
}
