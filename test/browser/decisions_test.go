//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/test/berthtest"
)

const (
	chosenDecision = "[aria-label='Chosen decision']"
	decisionRows   = ".split > :first-child tbody"
)

func decide(t *testing.T, berth *berthtest.Server, fields string) (decision scheduler.Decision) {
	t.Helper()
	berth.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "small"}, `+fields+`}`, &decision)
	return decision
}

func TestEachServerOfABatchShowsItsOwnHostAndScores(t *testing.T) {
	berth := berthtest.NewServer(t)
	berth.Start(t)
	var ids []string
	for n := range 14 {
		ids = append(ids, fmt.Sprintf(`"id%02d-of-the-batch"`, n+1))
	}
	placed := decide(t, berth, `"labels": {"server.name": "web"}, "instance_ids": [`+strings.Join(ids, ",")+`]`).Placements
	first, twelfth, last := placed[0], placed[11], placed[13]
	require.NotEqual(t, first.Host, twelfth.Host)
	require.NotEqual(t, first.Weight, twelfth.Weight)

	p := open(t, berth, "decisions")
	p.sees(chosenDecision, "Weigher shares of "+first.Host+", for server 1 of 14")
	p.sees(chosenDecision+" thead", "Server Host")
	p.sees(chosenDecision+" tbody", "web-1 "+first.Host, "web-14 "+last.Host)
	for _, text := range []string{twelfth.InstanceID, "id12", "web-12"} {
		p.visit("decisions?q=" + text)
		p.sees(decisionRows, "web-12 +13", twelfth.Host)
		p.sees(chosenDecision, "Weigher shares of "+twelfth.Host+", for server 12 of 14")
		for _, weigher := range []string{"RAMWeigher", "CPUWeigher", "DiskWeigher"} {
			p.sees(".shares", fmt.Sprintf("%s %.3f", weigher, twelfth.Weights[weigher]))
		}
	}
	p.sees(".split > :first-child thead", "Server")
	p.screenshot("decisions-batch")

	p.tabTo("[data-key='server/" + last.InstanceID + "']")
	p.press(enter)
	p.sees(chosenDecision, "for server 14 of 14")
	p.do(http.MethodPost, "/refresh", object{}, nil)
	p.sees(chosenDecision, "Weigher shares of "+last.Host+", for server 14 of 14")
}

func TestTheSearchOfDecisions(t *testing.T) {
	berth := berthtest.NewServer(t)
	berth.Start(t)
	decide(t, berth, `"instance_ids": ["0b0e3f5c-6a53-4c1e-9d0e-1f7a4c2b9e11"], "hosts": ["node01"]`)
	decide(t, berth, `"instance_ids": ["only-asked"], "hosts": ["node01"], "dry_run": true`)
	for n := range 25 {
		decide(t, berth, fmt.Sprintf(`"instance_ids": ["vm%d"], "ignore_hosts": ["node01"]`, n))
	}
	p := open(t, berth, "decisions?pick=1")
	hash := func() string { return eval[string](p, "location.hash") }
	p.sees(chosenDecision, "Decision 1", "It was the only host left after the filters")
	p.lacks(decisionRows, "node01")

	p.tabTo("[type=search]")
	p.press("12")
	p.sees(chosenDecision, "Decision 12", "vm9")
	assert.Equal(t, "#decisions?q=12", hash())
	p.visit("decisions?q=0b0e3f")
	p.sees(chosenDecision, "Decision 1 ")

	p.visit("decisions?q=vm2")
	p.sees(chosenDecision, "Decision 27")
	p.tabTo("button[data-key='5']")
	p.press(enter)
	p.sees(chosenDecision, "Decision 5")
	assert.Equal(t, "#decisions?q=vm2&pick=5&server=vm2", hash())
	p.do(http.MethodPost, "/back", object{}, nil)
	p.sees(chosenDecision, "Decision 27")
	p.visit("decisions?pick=999")
	p.sees(chosenDecision, "No such decision")

	p.visit("decisions?host=node01")
	p.sees(decisionRows, "only-asked", "4c2b9e11")
	p.visit("fleet?host=node01")
	p.sees("aside", "Placed here")
	eval[any](p, "[...document.links].find(a => a.text === 'Placed here').click()")
	p.sees(decisionRows, "4c2b9e11")
	p.lacks(decisionRows, "only-asked")
}

func TestRefusalsByCauseAndShadowMode(t *testing.T) {
	berth := berthtest.NewServer(t)
	p := open(t, berth, "decisions?tab=refusals")
	p.sees("main", "No refusals in this period")
	p.visit("decisions?tab=shadow")
	p.sees("main", "Nothing was compared")

	for _, id := range []string{"giant1", "giant2"} {
		berth.Client().Call(t, http.MethodPost, "/v1/schedule", object{
			"flavor": object{"name": markup, "vcpus": 9999, "memory_mb": 9999999}, "instance_ids": []string{id},
		}).Expect(t, http.StatusConflict)
	}
	for id, choice := range map[string]string{"agreed": "node01", "differed": "node12"} {
		berth.Client().Must(t, http.MethodPost, "/v1/nova/select", object{"nova_choice": choice, "request": object{
			"flavor": object{"name": "small"}, "instance_ids": []string{id}, "hosts": []string{"node01", "node12"},
		}}, nil)
	}

	p.tabTo("[name=Tab]")
	p.press(left)
	p.sees("main", "RamFilter no valid host 2 requests", markup+" (2)", "giant1")
	p.screenshot("decisions-refusals")
	p.tabTo("[data-key='no_valid_host/RamFilter']")
	p.press(enter)
	p.sees(decisionRows, "giant1", "giant2")
	p.lacks(decisionRows, "agreed")
	p.sees(chosenDecision, "giant2")
	assert.Regexp(t, `lacks \d+ MB and \d+ vCPUs: it has room for a flavor of at most \d+ MB and \d+ vCPUs`, p.text(chosenDecision))

	p.visit("decisions?tab=shadow")
	p.sees("main", "Berth agrees 50%", "differed node12 node01 ComputeFilter rejects node12")
	p.lacks("tbody", "agreed")
	p.screenshot("decisions-shadow")
	p.tabTo("tbody a")
	p.press(enter)
	p.sees(chosenDecision, "Nova chose node12 (different)")
}
