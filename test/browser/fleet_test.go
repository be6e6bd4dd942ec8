//go:build browser

package browser

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/fleetgen"
)

// assertCellIs compares the canvas under the cursor with a swatch of the legend.
func assertCellIs(p *page, swatch string) {
	p.t.Helper()
	painted := eval[string](p, `(() => {
		const {offsetLeft: x, offsetTop: y, offsetHeight: side} = document.querySelector('.cursor');
		const copy = new OffscreenCanvas(1, 1).getContext('2d');
		copy.drawImage(document.querySelector('canvas'), -x - 1, -y - (side >> 1));
		return 'rgb(' + copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(', ') + ')';
	})()`)
	assert.Equal(p.t, eval[string](p, "getComputedStyle(document.querySelector(args[0])).backgroundColor", ".swatch."+swatch), painted)
}

func TestHeatMap(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "fleet")
	p.sees(".stats", "Hosts 36", "1 down · 1 disabled")
	p.tabTo(".heatmap")
	for _, move := range []struct{ keys, host string }{
		{right, "node01"}, {pageDown, "node13"}, {left, "node12 ·"}, {end, "node36"}, {right + down, "node36"}, {home + up + left + right, "node02"},
	} {
		p.press(move.keys)
		p.sees("[aria-live]", move.host)
	}
	p.sees("[aria-live]", "node02 · RAM 67% · CPU 20%")
	p.sees("aside", "node02", "84 GB of 124 GB", "node02@lvm#ssd")
	assertCellIs(p, "heat3")
	p.screenshot("fleet")

	p.tabTo("#theme")
	p.press("Dark")
	assert.Equal(t, "rgb(14, 19, 26)", eval[string](p, "getComputedStyle(document.body).backgroundColor"))
	assertCellIs(p, "heat3")
	p.tabTo("[name=Measure]")
	p.press(right)
	assertCellIs(p, "heat1")
	p.press(right)
	p.screenshot("fleet-dark")

	p.click("canvas", 10, 40)
	p.sees("aside h2", "node01")
	p.tabTo("[type=search]")
	p.press("NODE24", enter)
	p.sees("aside", "node24 down")
	assertCellIs(p, "out")
	p.tabTo("[type=search]")
	p.press("nowhere")
	p.sees("main", "No host has such a name")
}

func largeCloud(t testing.TB) *berthtest.Server {
	spec := fleetgen.Large
	spec.Volumes /= 10
	cloud := fleetgen.Generate(spec)
	for i := range cloud.Cloud.Hosts {
		cloud.Cloud.Hosts[i].Instances = nil // Their usage stays, and the file loads sooner.
	}
	var file bytes.Buffer
	require.NoError(t, inventory.Write(&file, cloud))
	return serving(t, file.Bytes())
}

func TestSixtyThousandHosts(t *testing.T) {
	p := open(t, largeCloud(t), "fleet")
	p.sees(".stats", "Hosts 60,000")
	p.tabTo(".heatmap")
	p.press(end)
	p.sees("aside h2", "node059999")
	assert.Less(t, eval[int](p, "document.querySelectorAll('*').length"), 300)
	p.screenshot("fleet-large")

	p.tabTo("aside a")
	p.press(enter)
	p.sees("h1", "What if")
	p.tabTo("[name=why]")
	p.press(enter)
	p.sees(".notice", "node059999 fits, and ranks")
	assert.Less(t, eval[int](p, "performance.getEntriesByType('resource').find(r => r.name.includes('/schedule')).decodedBodySize"), 5000)
}

// BenchmarkHeatMap reports the browser's own times at 60,000 hosts, each until the next frame.
func BenchmarkHeatMap(b *testing.B) {
	p := open(b, largeCloud(b), "fleet")
	actions := map[string]string{
		"open-ms":     `location.hash = 'fleet?' + Math.random(); await frame(); while (!document.querySelector('.legend')) await frame();`,
		"recolour-ms": `document.querySelector('[name=Measure]:not(:checked)').click();`,
		"key-ms":      `document.querySelector('.heatmap').dispatchEvent(new KeyboardEvent('keydown', {key: 'End'}));`,
	}
	p.sees(".stats", "Hosts 60,000")
	totals := map[string]float64{}
	for b.Loop() {
		for unit, action := range actions {
			totals[unit] += eval[float64](p, `(async () => {
				const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done))), start = performance.now();
				`+action+` await frame(); return performance.now() - start;
			})()`)
		}
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
}
