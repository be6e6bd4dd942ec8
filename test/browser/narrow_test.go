//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
)

// onScreen waits until the top of an element is well within the screen.
func (p *page) onScreen(selector string) {
	p.t.Helper()
	p.until("(top => top >= 0 && top < innerHeight - 100)(document.querySelector(args[0])?.getBoundingClientRect().top)", selector)
}

// assertFits checks that the page is no wider than a narrow screen, and that no word is on two lines.
func (p *page) assertFits() {
	p.t.Helper()
	assert.LessOrEqual(p.t, eval[int](p, "document.documentElement.scrollWidth"), 400, p.address())
	assert.Empty(p.t, eval[[]string](p, `(() => {
		const broken = [], range = new Range(), texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
		while (texts.nextNode()) {
			const node = texts.currentNode;
			for (const {0: word, index} of node.data.matchAll(node.parentNode.matches('.word') ? /.+/g : /\w+/g)) {
				range.setStart(node, index);
				range.setEnd(node, index + word.length);
				if (new Set([...range.getClientRects()].map(line => line.top)).size > 1) broken.push(word);
			}
		}
		return broken;
	})()`), p.address())
}

func TestNarrowScreen(t *testing.T) {
	berth := berthtest.NewServer(t)
	p := open(t, berth, "fleet")
	p.narrow()
	p.sees(".stats", "Hosts 36")
	p.tabTo(".heatmap")
	p.press(right)
	p.sees("aside h2", "node01")
	p.onScreen(".cursor")
	p.click(".cursor", 100, 10)
	p.sees("aside h2", "node02")
	p.onScreen("aside h2")
	p.assertFits()
	p.screenshot("narrow-host")

	p.follow("What if")
	p.follow("Where would it land?")
	p.onScreen("section .figure")

	for i := range 10 {
		berth.Client().Must(t, http.MethodPost, "/v1/rollouts", object{"action": "drain", "hosts": []string{fmt.Sprint("node", 25+i)}}, nil)
	}
	berth.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "large"}, "volumes": [{"size_gb": 40}]}`, nil)
	p.follow("Rollouts")
	p.tabTo("tr:first-child button")
	p.press(enter)
	p.onScreen("[aria-label='Chosen rollout'] h2")

	for _, view := range []struct{ address, text string }{
		{"fleet?order=use&host=node07", "not attached"},
		{"locality?repair=plan", "can be repaired"},
		{"decisions", "RAMWeigher"},
		{"ask?flavor=large&zone=a&why=node02,node14&new_gb=40", "It would land on"},
		{"capacity", "Most stranded room"},
		{"headroom", "Cases, the worst first"},
		{"rollouts", "Nothing happens until"},
	} {
		p.visit(view.address)
		p.sees("main", view.text)
		p.assertFits()
		id, _, _ := strings.Cut(view.address, "?")
		p.screenshot("narrow-" + id)
	}
}
