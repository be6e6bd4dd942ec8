package inventory_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/test/fleetgen"
)

// BenchmarkLoadLarge goes from a file to an indexed snapshot.
func BenchmarkLoadLarge(b *testing.B) {
	b.Run("json", func(b *testing.B) { benchmarkLoad(b, "cloud.json", inventory.Write) })
	b.Run("yaml", func(b *testing.B) { benchmarkLoad(b, "cloud.yaml", fleetgen.WriteYAML) })
}

func benchmarkLoad(b *testing.B, name string, write func(io.Writer, *inventory.Contents) error) {
	path := filepath.Join(b.TempDir(), name)
	file, err := os.Create(path)
	require.NoError(b, err)
	require.NoError(b, write(file, fleetgen.Generate(fleetgen.Large)))
	info, err := file.Stat()
	require.NoError(b, err)
	require.NoError(b, file.Close())

	// Linux can forget the peak that generating the file caused.
	debug.FreeOSMemory()
	peakIsReset := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) == nil
	for b.Loop() {
		inv, err := inventory.Load(path)
		require.NoError(b, err)
		editor := hoststate.NewEditor(&inv.Cloud, hoststate.Settings{})
		require.Equal(b, fleetgen.Large.Hosts, editor.All().Len())
		require.Len(b, inv.Volumes, fleetgen.Large.Volumes)
	}
	b.ReportMetric(float64(info.Size())/(1<<20), "file-MiB")
	if peakIsReset {
		b.ReportMetric(peakResidentMiB(b), "peak-RSS-MiB")
	}
}

func peakResidentMiB(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(b, match)
	kib, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(b, err)
	return kib / 1024
}
