package etc_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/etc"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
)

func TestDemoCloudHoldsTheVolumeOfTheReadme(t *testing.T) {
	inv, err := inventory.Parse("demo-cloud.yaml", etc.DemoCloud)
	require.NoError(t, err)
	require.Len(t, inv.Cloud.Hosts, 36)

	volume, err := inv.Volume(t.Context(), "7c9e6679-7425-40de-944b-e07fc1f90ae7")
	require.NoError(t, err)
	require.Equal(t, "demo", volume.ProjectID)

	snapshot := hoststate.NewEditor(&inv.Cloud, hoststate.Settings{CPURatio: 4, RAMRatio: 1, DiskRatio: 1})
	require.Equal(t, "node07", snapshot.Locate(volume.Host, "").Host.Name)
	require.Len(t, snapshot.NonLocalPools(), 1)
	require.Equal(t, hoststate.ReachShared, snapshot.Locate(snapshot.NonLocalPools()[0].Name, "").Reach)
}
