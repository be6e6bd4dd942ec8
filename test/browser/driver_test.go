//go:build browser

// Package browser tests the web page in headless Chromium, through ChromeDriver.
// Both must be on PATH. BERTH_TEST_SCREENSHOTS names a directory for pictures.
package browser

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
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
	tab      = "\ue004"
	enter    = "\ue007"
	pageDown = "\ue00f"
	end      = "\ue010"
	home     = "\ue011"
	left     = "\ue012"
	up       = "\ue013"
	right    = "\ue014"
	down     = "\ue015"
)

type object = map[string]any

// page is a browser with one tab. When the test ends it must have logged no
// script error and no breach of the content security policy.
type page struct {
	t       testing.TB
	session berthtest.Client
	berth   *berthtest.Server
}

func startDriver(t testing.TB) berthtest.Client {
	addr := berthtest.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	driver := exec.Command("chromedriver", "--port="+port)
	require.NoError(t, driver.Start(), "install chromium and chromium-driver")
	t.Cleanup(func() {
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	client := berthtest.Client{Base: "http://" + addr}
	berthtest.Eventually(t, "ChromeDriver answers", func() error { return client.Try(http.MethodGet, "/status", nil, nil) })
	return client
}

// open starts the server and a browser, and goes to a view.
func open(t testing.TB, berth *berthtest.Server, view string) *page {
	if !berth.Running() {
		berth.Start(t)
	}
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--window-size=1340,960",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	p := &page{t: t, session: startDriver(t), berth: berth}
	var session struct{ SessionID string }
	p.do(http.MethodPost, "/session", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"binary": chromium, "args": args}, "goog:loggingPrefs": object{"browser": "WARNING"},
	}}}, &session)
	p.session.Base += "/session/" + session.SessionID
	t.Cleanup(func() { p.do(http.MethodDelete, "", nil, nil) })
	t.Cleanup(func() { assert.Empty(t, p.complaints()) })
	p.do(http.MethodPost, "/url", object{"url": berth.URL() + "/ui#" + view}, nil)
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
