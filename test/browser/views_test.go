//go:build browser

package browser

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func TestDryRunAndItsDecision(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "decisions")
	p.sees("main", "No decisions yet")
	p.tabTo("nav [href='#ask']")
	p.press(enter)
	p.sees("main", "It claims nothing")
	p.tabTo("[name=zone]")
	p.press("a")
	p.tabTo("[name=why]")
	p.press("node02, node12, node14, node99", enter)
	p.sees("section", "It would land on node", "node02 fits, and ranks", "It loses most on", "node12 is rejected by ComputeFilter",
		"node14 is rejected by AvailabilityZoneFilter", "There is no host node99")
	p.sees(".funnel", "AvailabilityZoneFilter 34 → 12")
	kept := eval[float64](p, "(bar => bar.firstChild.offsetWidth / bar.offsetWidth)(document.querySelectorAll('.funnel .bar')[3])")
	assert.InDelta(t, 12.0/36, kept, 0.01)
	p.sees(".shares", "RAMWeigher")
	p.screenshot("ask")

	p.tabTo("[name=memory_mb]")
	p.press("9999999", enter)
	p.sees("section", "It would not fit", "RamFilter removed the last 36 hosts")
	p.tabTo("[name=flavor]")
	p.press("colossal", enter)
	p.sees("[role=alert]", `there is no flavor "colossal"`)
	assert.JSONEq(t, `{"claims": []}`, string(p.berth.Client().Call(t, http.MethodGet, "/v1/claims", nil).Body))

	p.visit("decisions")
	p.sees(".split > :last-child", "Decision 2", "no valid host")
	p.tabTo("tr:last-child button")
	p.press(enter)
	p.sees(".split > :last-child", "Decision 1", "RAMWeigher")
	p.berth.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "large"}, "instance_ids": ["vm1"], "volumes": [{"size_gb": 40}]}`, nil)
	p.sees("tbody", "8 vCPUs, 16 GB")
	assert.True(t, p.focused("tr:last-child button[aria-current=true]"), "an update keeps the keyboard's place")
	p.screenshot("decisions")
	p.tabTo("[type=search]")
	p.press("vm1")
	p.sees(".split > :last-child", "Decision 3", "vm1", "data is local")
	p.press("2")
	p.sees("main", "No recent decision matches")

	p.visit("locality")
	p.sees("main", "Servers away 3", "200 GB away", "node01 away 120 GB on node04")
	p.screenshot("locality")
	p.tabTo("[name=Servers]")
	p.press(right)
	p.sees("tbody", "vm1", "local 60 GB on node07")
}

func TestAVolumesDecision(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "decisions")
	p.berth.Client().Must(t, http.MethodPost, "/v1/cinder/select", object{
		"volume_id": "new-volume", "operation": "create", "size_gb": 30, "pools": []string{"node09@lvm#ssd"},
	}, nil)
	p.visit("decisions?q=new-volume")
	p.sees("[aria-label='Chosen decision']", "create volume, 30 GB", "node09@lvm#ssd (30 GB)", "Pools left after each filter")
	p.screenshot("volume-decision")
}

// markup would show as something else if it were read as HTML, a path or a query.
const markup = `<img src=x onerror=alert(1)><b>"'&amp;/../%2F?a=b</b>`

func TestNamesStayText(t *testing.T) {
	const volume = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	host := func(name string, more object) object {
		more["name"], more["vcpus"], more["memory_mb"], more["disk_gb"] = name, object{"total": 8}, object{"total": 8192}, object{"total": 100}
		return more
	}
	cloud, err := json.Marshal(object{
		"hosts":      []object{host(markup, object{"traits": []string{"t" + markup}}), host("__proto__", object{"instances": []string{"vm1"}})},
		"aggregates": []object{{"name": "g" + markup, "hosts": []string{markup}, "metadata": object{"availability_zone": "z" + markup}}},
		"pools":      []object{{"name": markup + "@lvm#<i>", "total_capacity_gb": 100, "free_capacity_gb": 50}},
		"volumes":    []object{{"id": volume, "host": markup + "@lvm#<i>", "size_gb": 5, "attached_to": []string{"vm1"}}},
	})
	require.NoError(t, err)
	p := open(t, serving(t, cloud), "locality")
	seesAsText := func(selector string, texts ...string) {
		t.Helper()
		p.sees(selector, texts...)
		assert.Zero(t, eval[int](p, "document.querySelectorAll('main :is(img, b, i)').length"))
	}
	seesAsText("tbody", "__proto__ away 5 GB on "+markup)
	p.tabTo("td:last-child a")
	p.press(enter)
	seesAsText("aside", markup+" up", markup+"@lvm#<i>", "z"+markup, "g"+markup, "t"+markup)
	p.screenshot("names")
	p.tabTo("aside a")
	p.press(enter)
	p.sees("h1", "What if")
	p.tabTo("[name=project]")
	p.press("p"+markup, tab, volume, enter)
	seesAsText("section", "It would land on "+markup, markup+" is chosen")

	p.berth.Client().Must(t, http.MethodPost, "/v1/schedule", object{
		"flavor": object{"name": "f" + markup, "vcpus": 1}, "project_id": "p" + markup, "scheduler_hints": object{"k" + markup: "v" + markup},
	}, nil)
	p.visit("decisions")
	seesAsText(".split > :last-child", "f"+markup, "p"+markup, "k"+markup+" = v"+markup)

	refusal := eval[string](p, "(() => { try { document.body.innerHTML = '<b>'; } catch (e) { return e.message; } })()")
	assert.Contains(t, refusal, "TrustedHTML")
	assert.NotEmpty(t, p.complaints())
}
