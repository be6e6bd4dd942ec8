//go:build browser

package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func TestAHostListsItsServersAndVolumes(t *testing.T) {
	const away = "a6a3a450-6513-470e-a69e-0d37f2a74de4"
	berth := berthtest.NewServer(t)
	p := open(t, berth, "fleet?host=node04")
	p.sees("aside", "1 volume 52e9b7d0-c3a1-46f8-b024-7d1f6e8a93c5 120 GB, used by "+away)
	p.visit("fleet?host=node01")
	p.sees("aside", "web-01 away from its data")
	p.follow("away from its data")
	p.sees("main", "Only those on node01", away, "away 120 GB on node04")
	p.lacks("tbody", "node03")

	for _, request := range []object{{"instance_ids": []string{"a-real-one"}}, {"dry_run": true}} {
		request["flavor"], request["project_id"] = object{"name": "small"}, "demo"
		request["scheduler_hints"] = object{"same_host_volume_id": "7c9e6679-7425-40de-944b-e07fc1f90ae7"}
		berth.Client().Must(t, http.MethodPost, "/v1/schedule", request, nil)
	}
	p.visit("fleet?host=node07")
	p.sees("aside", "3 volumes", "200 GB, not attached")
	p.follow("If it dies")
	p.sees("main", "3 volumes lost")
	p.back()
	p.follow("a-real-one")
	p.sees("[aria-label='Chosen decision']", "a-real-one", "node07")
	p.back()
	p.follow("Placed here")
	p.sees("[aria-label='Chosen decision']", "a-real-one")
	assert.NotContains(t, p.text("tbody"), "dry run")
}

// threeHundred has three zones. Host i uses i % 97 percent of its RAM, and the first runs 600 servers.
func threeHundred(t *testing.T) *berthtest.Server {
	var hosts, aggregates []object
	var zones [3][]string
	for i := range 300 {
		name := fmt.Sprintf("h%03d", i)
		zones[i/100] = append(zones[i/100], name)
		hosts = append(hosts, object{
			"name": name, "vcpus": object{"total": 8}, "memory_mb": object{"total": 10000, "used": i % 97 * 100}, "disk_gb": object{"total": 100},
		})
	}
	for i, members := range zones {
		aggregates = append(aggregates, object{"name": fmt.Sprint("z", i), "hosts": members, "metadata": object{"availability_zone": fmt.Sprint("z", i)}})
	}
	var servers []string
	for i := range 600 {
		servers = append(servers, fmt.Sprintf("vm%03d", i))
	}
	hosts[0]["instances"] = servers
	cloud, err := json.Marshal(object{"hosts": hosts, "aggregates": aggregates})
	require.NoError(t, err)
	return serving(t, cloud)
}

func TestFullestFirstAndLongListsAtThreeHundredHosts(t *testing.T) {
	p := open(t, threeHundred(t), "fleet?host=h000")
	p.sees("aside", "600 servers", "vm007 492 more", "These are the first 500")
	p.follow("492 more")
	p.sees("aside", "vm499")

	eval[any](p, `(() => {
		const canvas = CanvasRenderingContext2D.prototype, {fillText} = canvas;
		window.written = [];
		canvas.fillText = function (text, ...at) { written.push(text); fillText.call(this, text, ...at); };
	})()`)
	p.follow("Fullest first")
	p.sees("tbody", "h096 z0 96% 0% – h193 z1 96% 0% – h290 z2 96% 0% – h095 z0 95%")
	assert.GreaterOrEqual(t, eval[int](p, "written.filter(text => text.endsWith('%')).length"), 300, "each cell has its figure")
	p.tabTo(".heatmap")
	p.press(home, right)
	p.sees("[aria-live]", "h193 · RAM 96%")
	p.screenshot("fleet-300")
}
