//go:build browser

package browser

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/berth/berth/test/berthtest"
)

// stops are what TestMain must undo, in the order in which it began.
var stops []func()

func TestMain(m *testing.M) {
	m.Run()
	for i := range stops {
		stops[len(stops)-1-i]()
	}
}

var driverStarted = regexp.MustCompile(`started successfully on port (\d+)`)

func startDriver() (berthtest.Client, error) {
	driver := exec.Command("chromedriver", "--port=0")
	driver.SysProcAttr = berthtest.DieWithParent()
	output, err := driver.StdoutPipe()
	if err == nil {
		err = driver.Start()
	}
	if err != nil {
		return berthtest.Client{}, err
	}
	stops = append(stops, func() {
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if port := driverStarted.FindStringSubmatch(lines.Text()); port != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return berthtest.Client{Base: "http://127.0.0.1:" + port[1]}, nil
		}
	}
	return berthtest.Client{}, errors.New("chromedriver ended before it listened")
}

// sharedBrowser returns the WebDriver session of all tests.
var sharedBrowser = sync.OnceValues(func() (session berthtest.Client, _ error) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return session, err
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--window-size=1340,960",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	driver, err := startDriver()
	if err != nil {
		return session, err
	}
	var answer struct{ Value struct{ SessionID string } }
	if err := driver.Try(http.MethodPost, "/session", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"binary": chromium, "args": args}, "goog:loggingPrefs": object{"browser": "WARNING"},
	}}}, &answer); err != nil {
		return session, err
	}
	session = driver.At(driver.Base + "/session/" + answer.Value.SessionID)
	stops = append(stops, func() { _ = session.Try(http.MethodDelete, "", nil, nil) })
	return session, nil
})
