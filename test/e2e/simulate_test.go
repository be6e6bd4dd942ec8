package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/simulate"
)

func TestSimulateComparesPoliciesOverABaseline(t *testing.T) {
	cloud := writeFile(t, "cloud.json", berth(t, 0, "generate", "cloud", "--hosts", "2", "--vcpus", "4", "--cpu-ratio", "0").stdout)
	page := filepath.Join(t.TempDir(), "report.html")
	replay := command{stdin: "arrival_s;vcpus;ram_mib\r\n0;1;1024\r\n0;1;1024\r\n0;4;1024\r\n"}
	args := []string{
		"simulate", "--inventory", cloud, "--trace", "-", "--html", page,
		"--config", writeFile(t, "nova.conf", "[DEFAULT]\ncpu_allocation_ratio = 1.0\n"), "--compare", "../../etc/policies/packing.yaml",
	}
	assert.Regexp(t, `POLICY +baseline +packing\nRequests +3 +3\nPlaced +2 +3\n`, replay.expect(t, 0, args...).stdout)
	assert.Contains(t, readFile(t, page), "<polyline")

	var report simulate.Report
	require.NoError(t, json.Unmarshal([]byte(replay.expect(t, 0, append(args, "-o", "json")...).stdout), &report))
	assert.Equal(t, []int{3, 2, 1}, []int{report.Requests, report.Placed, report.Refused})
	assert.InDelta(t, 0.75, report.Runs[1].Timeline[0].CPU, 1e-9, "the baseline's ratio applies to the other policy")
}

func TestAGeneratedTraceReplaysOnTheDemoCloud(t *testing.T) {
	requests := berth(t, 0, "generate", "trace", "--requests", "200").stdout
	assert.Regexp(t, `(?s)Requests +200\n.*Beside their volume +\d+ of`, command{stdin: requests}.expect(t, 0, "simulate", "--trace", "-").stdout)
}

func TestSimulateAndSnapshotRefuseBadInput(t *testing.T) {
	good := "simulate --trace " + writeFile(t, "good.csv", "arrival_s,batch,vcpus,ram_mib\n0,1,1,1024\n")
	for _, c := range [][2]string{
		{"simulate --trace absent.csv", "absent.csv"},
		{"simulate --trace " + writeFile(t, "bad.csv", "arrival_s,vcpus,ram_mib\n0,two,1024\n"), "bad.csv:2: vcpus"},
		{"simulate --trace " + writeFile(t, "v.csv", "arrival_s,vcpus,ram_mib,volume_id\n0,1,1024,absent\n"), "v.csv:2:"},
		{good + " --every 0", "--every"},
		{good + " --every 2 --offset 2", "--offset must be from 0 to 1"},
		{good + " --every 2", "leaves no request"},
		{good + " --html absent/report.html", "absent/report.html cannot be written"},
		{good + " --html " + t.TempDir(), "not a regular file"},
		{good + " --compare " + writeFile(t, "other.yaml", "source: {inventory: other.json}"), "another source"},
		{good + strings.Repeat(" --compare x.yaml", simulate.MaxPolicies), "at most 7"},
		{"generate cloud --hosts 0", "--hosts must be from 1"},
		{"generate trace --volume-percent 101", "--volume-percent"},
		{"snapshot", "give --os-cloud or --kubeconfig"},
	} {
		assert.Contains(t, berth(t, 2, strings.Fields(c[0])...).stderr, c[1])
	}
}

func TestAFailedSnapshotLeavesTheOldFile(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer broken.Close()
	kubeconfig := writeFile(t, "kubeconfig", `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+broken.URL+`"}}]}`)
	old := writeFile(t, "cloud.json", "old")
	assert.Contains(t, berth(t, 1, "snapshot", "--kubeconfig", kubeconfig, "--timeout", "200ms", old).stderr, "--timeout of 200ms")
	assert.Equal(t, "old", readFile(t, old))
	files, err := os.ReadDir(filepath.Dir(old))
	require.NoError(t, err)
	assert.Len(t, files, 1)
}
