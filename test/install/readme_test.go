//go:build install

package install

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

var (
	// Blocks marked sh are run. A block with no language shows what the block before it prints.
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// A command goes on to the next line inside single quotes, or after a backslash.
	shellCommand = regexp.MustCompile(`(?:[^'#\\\n]|\\\n?|'[^']*')+(?:#.*)?|#.*`)
	aServer      = regexp.MustCompile(`^(make run|(bin/)?berth serve)\b`)
	// Other steps of CI run these in full.
	aLongTarget = regexp.MustCompile(`^make (test|lint|dist|bench)`)
)

func TestReadme(t *testing.T) {
	s := newShell(t)
	s.run(t, `ln -s "$CHECKOUT"/{bin,etc} .`)
	s.follow(t, s.run(t, `cat "$CHECKOUT/README.md"`))
}

func TestReadmeLeadsToADemoThatWorks(t *testing.T) {
	s := newShell(t)
	s.env = append(s.env, "PATH="+filepath.Join(berthtest.Root(t), "bin")+":"+os.Getenv("PATH"))
	s.follow(t, s.run(t, `sed -n '/^## The demo/,/^## /p' "$CHECKOUT/docs/getting-started.md"`))
}

// follow types a page's commands in order. A server runs until the next one starts.
func (s *shell) follow(t *testing.T, page string) {
	localize := s.standIns(t)
	stop, printed, compared := func() {}, "", false
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch language, body := block[1], block[2]; language {
		case "sh":
			printed = ""
			for _, command := range shellCommand.FindAllString(body, -1) {
				t.Log("$", command)
				if aServer.MatchString(command) {
					stop()
					stop = s.serve(t, localize(command))
				} else {
					printed += s.run(t, localize(command)) + "\n"
				}
			}
		case "":
			if printed != "" {
				assert.Regexp(t, asPattern(body), printed)
				compared = true
			}
		}
	}
	assert.True(t, compared, "the page shows a command and what it prints")
}

// asPattern lets an ellipsis or a line break stand for anything.
func asPattern(shown string) string {
	return "(?s)" + regexp.MustCompile(`\s*[…\n]\s*`).ReplaceAllString(regexp.QuoteMeta(shown), ".*")
}

// standIns supplies what a reader has of their own, and returns what fits a command to them.
// The cloud "prod" is down, which Berth starts through; test/openstack has a real one.
func (s *shell) standIns(t *testing.T) func(command string) string {
	keystone := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(keystone.Close)
	for name, text := range map[string]string{
		"nova.conf":   "[DEFAULT]\ncpu_allocation_ratio = 8.0\n",
		"clouds.yaml": fmt.Sprintf("clouds: {prod: {auth: {auth_url: '%s/v3', user_id: u, password: p, project_id: p}}}", keystone.URL),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	places := strings.NewReplacer("127.0.0.1:8780", s.addr, "localhost:8780", s.addr, "/etc/nova/nova.conf", "nova.conf")
	return func(command string) string {
		if aLongTarget.MatchString(command) {
			command = "make --dry-run" + strings.TrimPrefix(command, "make")
		}
		if rest, ok := strings.CutPrefix(command, "make "); ok {
			command = `make -C "$CHECKOUT" ` + rest
		}
		return places.Replace(command)
	}
}
