package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/berth/berth/hoststate"
)

func written(t require.TestingT, contents *Contents) string {
	var text strings.Builder
	require.NoError(t, Write(&text, contents))
	return text.String()
}

func requireRoundTrip(t require.TestingT, inv *Inventory) {
	again := mustParse(t, "a.json", written(t, &inv.Contents))
	require.Len(t, again.Cloud.Hosts, len(inv.Cloud.Hosts))
	for i, host := range inv.Cloud.Hosts {
		require.ElementsMatch(t, host.Instances, again.Cloud.Hosts[i].Instances)
		again.Cloud.Hosts[i].Instances = host.Instances
	}
	require.Equal(t, inv.Contents, again.Contents)
}

func TestWrittenFileLoadsEqual(t *testing.T) {
	requireRoundTrip(t, mustParse(t, "a.yaml", fullText(t)))
	requireRoundTrip(t, mustParse(t, "a.yaml", readFile(t, "../../etc/demo-cloud.yaml")))
}

func TestAnyPoolAndMetadataSurviveWriting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacities := rapid.OneOf(
			rapid.Map(rapid.Float64Range(0, maxNumber), hoststate.GB),
			rapid.SampledFrom([]hoststate.Capacity{{Kind: hoststate.CapacityInfinite}, {Kind: hoststate.CapacityUnknown}}),
		)
		pool := hoststate.Pool{
			Name: "p", Total: capacities.Draw(t, "total"), Free: rapid.OneOf(capacities, rapid.Just(hoststate.Capacity{})).Draw(t, "free"),
			ProvisionedGB:   rapid.Float64Range(0, 1e6).Draw(t, "provisioned"),
			ReservedPercent: rapid.Float64Range(0, 100).Draw(t, "reserved"),
			Thin:            rapid.Bool().Draw(t, "thin"), OverSubscription: rapid.Float64Range(0, 30).Draw(t, "ratio"),
		}
		pool.Capabilities = map[string]any{"thin_provisioning_support": pool.Thin}
		metadata := rapid.MapOfN(rapid.String(), rapid.String(), 1, 3).Draw(t, "metadata")
		requireRoundTrip(t, &Inventory{Contents: Contents{Cloud: hoststate.Cloud{
			Pools: []hoststate.Pool{pool}, Aggregates: []hoststate.Aggregate{{Name: "a", Metadata: metadata}},
			Unknown: impliedFacts(nil),
		}}})
	})
}

func TestWhatOnlyALiveCloudHasStillLoads(t *testing.T) {
	live := Contents{Cloud: hoststate.Cloud{
		Hosts:      []hoststate.Host{{Name: "a", Instances: []string{"i"}}, {Name: "b", Instances: []string{"i"}}},
		Aggregates: []hoststate.Aggregate{{Name: "x", Hosts: []string{"deleted", "a"}}},
		Pools:      []hoststate.Pool{{Name: "p", Free: hoststate.GB(5)}},
	}}
	cloud := mustParse(t, "a.json", written(t, &live)).Cloud
	assert.Equal(t, live.Cloud.Hosts, cloud.Hosts)
	assert.Equal(t, []string{"a"}, cloud.Aggregates[0].Hosts)
	assert.Equal(t, "0 GB", cloud.Pools[0].Room(false).String())
}

func TestFiguresOutOfRangeAndUnlistedTypesStillLoad(t *testing.T) {
	live := Contents{
		Cloud: hoststate.Cloud{Pools: []hoststate.Pool{
			{Name: "overfull", Total: hoststate.GB(100), Free: hoststate.GB(-5), ProvisionedGB: -1, ReservedPercent: 120,
				OverSubscription: -1},
			{Name: "vast", Total: hoststate.GB(1e18), Free: hoststate.GB(1), Limits: &hoststate.PoolLimits{PromiseGB: -3, MaxVolumeGB: 7}},
		}},
		VolumeTypes: []hoststate.VolumeType{{ID: "1", Name: "ssd"}}, DefaultVolumeType: "deleted",
		Volumes: []hoststate.Volume{
			{ID: "a", Type: "deleted", Replicas: []string{"p", "p"}},
			{ID: "b", Type: "1", Unfinished: []string{"p"}, Follows: true, Multiattach: true},
		},
	}
	saved := mustParse(t, "a.json", written(t, &live))
	assert.Equal(t, []hoststate.Pool{
		{Name: "overfull", Total: hoststate.GB(100), Free: hoststate.GB(0), ReservedPercent: 100},
		{Name: "vast", Total: hoststate.GB(maxNumber), Free: hoststate.GB(1), Limits: &hoststate.PoolLimits{MaxVolumeGB: 7}},
	}, saved.Cloud.Pools)
	assert.Equal(t, []hoststate.Volume{{ID: "a", Replicas: []string{"p"}}, live.Volumes[1]}, saved.Volumes)
	assert.Empty(t, saved.DefaultVolumeType)
}
