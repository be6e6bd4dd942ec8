// Package compat holds every later berth to the names of the released one. See README.md.
package compat

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

const releasedNames = "released/names.txt"

var record = flag.Bool("record", false, "write the names of the binary under test to "+releasedNames)

func TestEveryReleasedNameIsKept(t *testing.T) {
	names := slices.Concat(commandsAndFlags(t), configKeys(t), routes(t))
	slices.Sort(names)
	if *record {
		require.NoError(t, os.WriteFile(releasedNames, []byte(strings.Join(names, "\n")+"\n"), 0o600))
	}
	released, err := os.ReadFile(releasedNames)
	require.NoError(t, err)
	gone := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(released)), "\n"), func(name string) bool {
		return slices.Contains(names, name)
	})
	assert.Empty(t, gone, "these released names are gone")
}

func output(t *testing.T, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), berthtest.Binary(t), args...)
	cmd.Env = berthtest.Environ()
	out, err := cmd.Output()
	require.NoError(t, err, "berth %v", args)
	return out
}

// commandsAndFlags asks as a shell does when it completes a word.
func commandsAndFlags(t *testing.T, command ...string) (names []string) {
	complete := func(word string) []string {
		words := strings.Fields(string(output(t, slices.Concat([]string{"__completeNoDesc"}, command, []string{word})...)))
		return words[:len(words)-1] // The last is a directive to the shell.
	}
	line := strings.Join(append([]string{"berth"}, command...), " ")
	for _, flag := range complete("-") {
		names = append(names, "flag "+line+" "+flag)
	}
	if !strings.Contains(string(output(t, append(slices.Clone(command), "--help")...)), "Available Commands:") {
		return names
	}
	for _, child := range complete("") {
		if !strings.HasPrefix(child, "-") {
			names = append(names, commandsAndFlags(t, append(slices.Clone(command), child)...)...)
		}
	}
	return names
}

func configKeys(t *testing.T) (names []string) {
	var settings map[string]any
	sample := filepath.Join(berthtest.Root(t), "etc", "berth.yaml")
	require.NoError(t, json.Unmarshal(output(t, "check-config", "--config", sample, "-o", "json"), &settings))
	for name, value := range settings {
		names = append(names, "key "+name)
		section, _ := value.(map[string]any)
		for key := range section {
			names = append(names, "key "+name+"."+key)
		}
	}
	return names
}

// routes takes those of /v1 from the OpenAPI file, which test/openapi holds to the code, and tries the others.
func routes(t *testing.T) (names []string) {
	server := berthtest.NewServer(t)
	server.Start(t)
	served := server.Client().Call(t, http.MethodGet, "/v1/openapi.yaml", nil).Expect(t, http.StatusOK)
	file, err := openapi3.NewLoader().LoadFromData(served.Body)
	require.NoError(t, err)
	for path, item := range file.Paths.Map() {
		for method := range item.Operations() {
			names = append(names, "route "+method+" "+path)
		}
	}
	for _, path := range []string{"/", "/healthz", "/readyz", "/metrics", "/ui/", "/v2.1", "/v2.1/flavors", "/v2.1/servers"} {
		if server.Client().Call(t, http.MethodGet, path, nil).Status == http.StatusOK {
			names = append(names, "route GET "+path)
		}
	}
	return names
}
