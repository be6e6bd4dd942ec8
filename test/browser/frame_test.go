//go:build browser

package browser

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
)

const noAnswer = "Berth does not answer"

// What if asks nothing by itself, so only the frame can check the token.
func TestAWrongTokenIsRefusedAtOnce(t *testing.T) {
	const secret = "a-token-for-the-browser-test"
	berth := berthtest.NewServer(t)
	berth.Config["server.token"] = secret
	p := open(t, berth, "ask")
	p.sees("main", "Berth needs a token")
	p.press("wrong", enter)
	p.sees("[role=alert]", "the token is not valid")
	assert.Zero(t, eval[int](p, "sessionStorage.length"))
	p.screenshot("token")
	p.press(secret, enter)
	p.sees("main", "It claims nothing")
	assert.NotContains(t, eval[string](p, "location.href + JSON.stringify(localStorage) + document.cookie"), secret)

	berth.Stop(t)
	berth.Config["server.token"] = "another-" + secret
	berth.Start(t)
	p.visit("fleet")
	p.sees("main", "Berth needs a token", "the token is not valid")
	p.press("another-"+secret, enter)
	p.sees(".stats", "Hosts 36")
	p.follow("Forget token")
	p.sees("main", "Berth needs a token")
}

func TestAnOutageShowsAndClears(t *testing.T) {
	berth := berthtest.NewServer(t)
	p := open(t, berth, "ask")
	berth.Stop(t)
	p.follow("Where would it land?")
	p.sees("[role=alert]", noAnswer, "out of date")
	berth.Start(t)
	p.sees("section", "It would land on")
	p.lacks("body", noAnswer)

	p.visit("fleet")
	p.sees(".stats", "Hosts 36")
	berth.Stop(t)
	p.click("canvas", 10, 40)
	p.sees("[role=alert]", noAnswer)
	p.sees(".stats", "Hosts 36")
	berth.Start(t)
	p.sees("aside h2", "node01")
	p.lacks("body", noAnswer)
}

// What if has no call under way, so no call's timeout can raise the notice.
func TestAHungServerIsNoticed(t *testing.T) {
	berth := berthtest.NewServer(t)
	p := open(t, berth, "ask")
	berth.Signal(t, syscall.SIGSTOP)
	defer berth.Signal(t, syscall.SIGCONT)
	p.sees("[role=alert]", noAnswer)
	p.screenshot("hung")
	berth.Signal(t, syscall.SIGCONT)
	p.lacks("body", noAnswer)
}

func TestARefreshKeepsSelectionAndFocus(t *testing.T) {
	berth := berthtest.NewServer(t)
	berth.Start(t)
	const volume = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
	// Each new server sorts before those that are on the page.
	for _, step := range []struct{ view, text, server string }{
		{"locality?show=all", "tbody tr:last-child bdi", "00-third"},
		{"fleet?host=node07", "aside li:last-child bdi", "00-second"},
		{"decisions", "tbody tr:last-child button", "00-first"},
	} {
		p := open(t, berth, step.view)
		p.until("document.querySelector(args[0])", step.text)
		selected := eval[string](p, `(node => {
			window.focused = node.closest('a, button');
			focused.focus();
			getSelection().selectAllChildren(node);
			return getSelection().toString();
		})(document.querySelector(args[0]))`, step.text)
		assert.NotEmpty(t, selected)
		berth.Client().Must(t, http.MethodPost, "/v1/schedule", object{
			"flavor": object{"name": "small"}, "instance_ids": []string{step.server}, "project_id": "demo",
			"scheduler_hints": object{"same_host_volume_id": volume},
		}, nil)
		p.refresh()
		p.sees("main", step.server)
		assert.Equal(t, selected, eval[string](p, "getSelection().toString()"), step.view)
		assert.True(t, eval[bool](p, "document.activeElement === focused"), step.view)
	}
}
