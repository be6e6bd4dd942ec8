//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
)

func (p *page) value(name string) string {
	return eval[string](p, "document.querySelector(`[name=${args[0]}]`).value", name)
}

func TestFleetIsInTheAddress(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "fleet")
	p.follow("CPU")
	p.follow("Fullest first")
	p.tabTo("[type=search]")
	p.press("node07", enter)
	p.sees("aside h2", "node07")
	assert.Equal(t, "fleet?measure=cpu&order=use&q=node07&host=node07", p.address())

	const chosen = ".choice label:has(:checked)"
	p.reload()
	p.sees("aside h2", "node07")
	p.sees(chosen, "CPU Fullest first")
	assert.Equal(t, "node07", p.value("q"))
	p.back()
	p.sees("aside", "No host chosen")
	p.back()
	assert.Equal(t, "fleet?measure=cpu&order=use", p.address(), "what was typed is one step")
	p.back()
	p.sees(chosen, "CPU By name")

	p.visit("fleet?measure=colour&host=nowhere")
	p.sees(chosen, "RAM By name")
	p.sees("aside", "There is no such host")
}

func TestWhatIfIsInTheAddress(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "ask")
	p.tabTo("[name=zone]")
	p.press("b")
	p.tabTo("[name=why]")
	p.press("node02", enter)
	const inZoneB = "node02 is rejected by AvailabilityZoneFilter"
	p.sees("section", inZoneB)
	p.reload()
	p.sees("section", inZoneB)

	p.visit("ask?flavor=large&why=node07")
	p.sees("section", "It would land on", "node07")
	p.lacks("section", "AvailabilityZoneFilter 34 → ")
	assert.Empty(t, p.value("zone"), "a link takes nothing from the form before it")
	p.back()
	p.sees("section", inZoneB)
	assert.Empty(t, p.value("flavor"))

	const changed = "The form has changed since this answer"
	p.tabTo("[name=zone]")
	p.press("a")
	p.sees("section", changed, inZoneB)
	p.press(backspace, "b")
	p.lacks("section", changed)
	p.press(backspace, "a", enter)
	p.sees("section", "node02 fits")
	p.lacks("section", changed)

	for _, bad := range []struct{ query, field string }{{"vcpus=many", "vcpus"}, {"locality=near", "locality"}, {"new_gb=big", "new_gb"}} {
		p.visit("ask?" + bad.query)
		p.sees("[role=alert]", "This address has no valid value for "+bad.field)
	}
}

func TestAnOutdatedPlanCannotBeStarted(t *testing.T) {
	p := open(t, berthtest.NewServer(t), "rebalance?goal=groups")
	p.until("document.querySelector('section button.primary:enabled')")
	p.tabTo("[name=within]")
	p.press("b")
	p.until("document.querySelector('section button.primary:disabled')")
}

func TestPagesAreInTheAddress(t *testing.T) {
	berth := berthtest.NewServer(t)
	berth.Start(t)
	var ids []string
	for i := range 55 {
		ids = append(ids, fmt.Sprintf("vm%02d", i))
	}
	berth.Client().Must(t, http.MethodPost, "/v1/schedule", object{
		"flavor": object{"vcpus": 1, "memory_mb": 64}, "num_instances": len(ids), "instance_ids": ids, "volumes": []object{{"size_gb": 1}},
	}, nil)
	p := open(t, berth, "locality")
	p.follow("All with volumes")
	p.sees("tbody", "vm00")
	p.follow("Next")
	p.sees("tbody", "vm54")
	p.follow("Previous")
	p.sees("tbody", "vm00")
	p.back()
	p.sees("tbody", "vm54")
	p.follow("First")
	p.sees("tbody", "vm00")
	assert.Equal(t, "locality?show=all", p.address())
}
