package kubetest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// longhornModule is the release whose resource definitions the tests' objects must satisfy.
const longhornModule = "github.com/longhorn/longhorn-manager@v1.13.1"

// helmLine is a line that only Longhorn's chart can fill in.
var helmLine = regexp.MustCompile(`(?m)\{\{.*$`)

var longhornDefinitions = sync.OnceValues(func() (definitions []Object, _ error) {
	download := exec.Command("go", "mod", "download", "-json", longhornModule)
	download.Dir, download.Stderr = os.TempDir(), os.Stderr // Outside the module, whose go.sum stays as it is.
	answer, err := download.Output()
	var module struct{ Dir string }
	if err == nil {
		err = json.Unmarshal(answer, &module)
	}
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(module.Dir, "k8s", "crds.yaml"))
	if err != nil {
		return nil, err
	}
	for document := range strings.SplitSeq(helmLine.ReplaceAllString(string(text), ""), "\n---\n") {
		var o Map
		if err := yaml.Unmarshal([]byte(document), &o); err != nil {
			return nil, err
		}
		if slices.Contains(longhornKinds, Object(o).Text("spec", "names", "kind")) {
			for _, version := range o["spec"].(Map)["versions"].([]any) {
				delete(version.(Map), "subresources")
			}
			definitions = append(definitions, o)
		}
	}
	return definitions, nil
})

// LonghornDefinitions are Longhorn's own, from its Go module, so the API server checks every field.
// Only their status subresource is left out, so that one call writes a whole object.
func LonghornDefinitions(t testing.TB) []Object {
	t.Helper()
	definitions, err := longhornDefinitions()
	require.NoError(t, err, "reading the definitions of %s", longhornModule)
	require.Len(t, definitions, len(longhornKinds))
	return definitions
}
