//go:build browser

// Package browser tests the web page in headless Chromium, through ChromeDriver.
// Both must be on PATH. BERTH_TEST_SCREENSHOTS names a directory for pictures.
package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

// WebDriver's codes for keys.
const (
	backspace = "\ue003"
	tab       = "\ue004"
	enter     = "\ue007"
	pageDown  = "\ue00f"
	end       = "\ue010"
	home      = "\ue011"
	left      = "\ue012"
	up        = "\ue013"
	right     = "\ue014"
	down      = "\ue015"
)

type object = map[string]any

// page is a tab of its own in the tests' one browser, so tests cannot run in parallel. When the test ends it
// must have logged no script error and no breach of the content security policy.
type page struct {
	t       testing.TB
	session berthtest.Client
	berth   *berthtest.Server
}

// open starts the server, and goes to a view in a new tab.
func open(t testing.TB, berth *berthtest.Server, view string) *page {
	if !berth.Running() {
		berth.Start(t)
	}
	session, err := sharedBrowser()
	require.NoError(t, err, "install chromium and chromium-driver")
	p := &page{t: t, session: session, berth: berth}
	var before string
	var opened struct{ Handle string }
	p.do(http.MethodGet, "/window", nil, &before)
	p.do(http.MethodPost, "/window/new", object{"type": "tab"}, &opened)
	p.do(http.MethodPost, "/window", object{"handle": opened.Handle}, nil)
	t.Cleanup(func() {
		eval[any](p, "localStorage.clear()")
		assert.Empty(t, p.complaints())
		p.do(http.MethodDelete, "/window", nil, nil)
		p.do(http.MethodPost, "/window", object{"handle": before}, nil)
	})
	p.do(http.MethodPost, "/url", object{"url": berth.URL() + "/ui#" + view}, nil)
	p.until("document.querySelector('main h1')")
	return p
}

func (p *page) do(method, path string, body, out any) {
	p.t.Helper()
	var answer struct{ Value json.RawMessage }
	p.session.Must(p.t, method, path, body, &answer)
	if out != nil {
		require.NoError(p.t, json.Unmarshal(answer.Value, out))
	}
}

var apiCall = regexp.MustCompile(`/v1/|/healthz`)

// complaints leaves out answers such as 401 and 409, which the page expects.
func (p *page) complaints() (messages []string) {
	var entries []struct{ Source, Message string }
	p.do(http.MethodPost, "/se/log", object{"type": "browser"}, &entries)
	for _, entry := range entries {
		if entry.Source != "network" || !apiCall.MatchString(entry.Message) {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

// eval returns the value of a JavaScript expression, in which args is the arguments.
func eval[T any](p *page, expression string, args ...any) (value T) {
	p.t.Helper()
	p.do(http.MethodPost, "/execute/sync", object{"script": "const args = arguments; return " + expression, "args": append([]any{}, args...)}, &value)
	return value
}

func (p *page) visit(view string) { eval[any](p, "location.hash = args[0]", view) }

// until waits for a JavaScript expression to hold.
func (p *page) until(expression string, args ...any) {
	p.t.Helper()
	berthtest.Eventually(p.t, "the page gets there", func() error {
		require.Empty(p.t, p.complaints())
		if !eval[bool](p, "Boolean("+expression+")", args...) {
			return fmt.Errorf("%s is false for %q at #%s", expression, args, p.address())
		}
		return nil
	})
}

// address is what follows the #.
func (p *page) address() string { return eval[string](p, "location.hash.slice(1)") }

func (p *page) back() { p.do(http.MethodPost, "/back", object{}, nil) }

// reload does what passing the address on would.
func (p *page) reload() {
	p.do(http.MethodPost, "/refresh", object{}, nil)
	p.until("document.querySelector('main h1')")
}

// narrow makes the screen a phone's.
func (p *page) narrow() {
	p.do(http.MethodPost, "/goog/cdp/execute", object{"cmd": "Emulation.setDeviceMetricsOverride",
		"params": object{"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": true}}, nil)
}

// refresh has the view ask again now, as it does when its tab comes back into sight.
func (p *page) refresh() { eval[any](p, "document.dispatchEvent(new Event('visibilitychange'))") }

// follow clicks the first link, button or choice that shows the text, once there is one.
func (p *page) follow(text string) {
	p.t.Helper()
	const control = `[...document.querySelectorAll('a, button, summary, .choice label')].find(e => e.checkVisibility() && e.innerText.trim() === args[0])`
	p.until(control, text)
	for _, element := range eval[map[string]string](p, control, text) {
		p.do(http.MethodPost, "/element/"+element+"/click", object{}, nil)
	}
}

// text is what the matching elements show, with each run of white space as one space.
func (p *page) text(selector string) string {
	shown := eval[string](p, "[...document.querySelectorAll(args[0])].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')", selector)
	return strings.Join(strings.Fields(shown), " ")
}

// sees waits until the matching elements show all the texts.
func (p *page) sees(selector string, texts ...string) {
	p.t.Helper()
	berthtest.Eventually(p.t, "the page shows it", func() error {
		require.Empty(p.t, p.complaints())
		shown := p.text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s lacks %q in %q", selector, text, shown)
			}
		}
		return nil
	})
}

// lacks waits until the matching elements do not show the text.
func (p *page) lacks(selector, text string) {
	p.t.Helper()
	berthtest.Eventually(p.t, "the page stops showing it", func() error {
		if shown := p.text(selector); strings.Contains(shown, text) {
			return fmt.Errorf("%s has %q in %q", selector, text, shown)
		}
		return nil
	})
}

func (p *page) press(keys ...string) {
	var actions []object
	for _, key := range strings.Join(keys, "") {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	p.do(http.MethodPost, "/actions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

func (p *page) focused(selector string) bool {
	return eval[bool](p, "document.activeElement.matches(args[0])", selector)
}

// tabTo presses Tab until a matching element has the focus.
func (p *page) tabTo(selector string) {
	p.t.Helper()
	for presses := 0; !p.focused(selector); presses++ {
		require.Less(p.t, presses, 60, "Tab does not reach %s", selector)
		p.press(tab)
	}
}

// click clicks at a distance from an element's top left corner.
func (p *page) click(selector string, x, y int) {
	at := eval[struct{ X, Y float64 }](p, "document.querySelector(args[0]).getBoundingClientRect().toJSON()", selector)
	p.do(http.MethodPost, "/actions", object{"actions": []object{{"type": "pointer", "id": "mouse", "actions": []object{
		{"type": "pointerMove", "x": int(at.X) + x, "y": int(at.Y) + y}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0},
	}}}}, nil)
}

func (p *page) screenshot(name string) {
	if dir := os.Getenv("BERTH_TEST_SCREENSHOTS"); dir != "" {
		var png []byte
		p.do(http.MethodGet, "/screenshot", nil, &png)
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}

func serving(t testing.TB, inventory []byte) *berthtest.Server {
	path := filepath.Join(t.TempDir(), "cloud.yaml")
	require.NoError(t, os.WriteFile(path, inventory, 0o600))
	return berthtest.NewServer(t, "--inventory", path)
}
