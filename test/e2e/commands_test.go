package e2e

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
)

func TestUsageErrorsExitWith2(t *testing.T) {
	for _, args := range []string{"srve", "serve extra", "serve --lisen x", "schedule", "version -o yaml", "claims lst", "claims delete"} {
		assert.Contains(t, berth(t, 2, strings.Fields(args)...).stderr, "--help", args)
	}
	assert.Contains(t, berth(t, 0).stdout, "Examples:")
	assert.Regexp(t, `^berth \S+ go1`, berth(t, 0, "version").stdout)
}

func TestScheduleAnswersAsTheServerDoes(t *testing.T) {
	cloud := writeFile(t, "cloud.yaml", twoHosts)
	server := berthtest.NewServer(t, "--inventory", cloud)
	server.Start(t)
	for request, status := range map[string]int{
		`{"flavor": {"memory_mb": 1024}, "instance_ids": ["a", "b"], "explain": true, "dry_run": true}`: 0,
		`{"flavor": {"memory_mb": 9000}, "explain": true}`:                                              1,
		`{"flavor": {"memory_mb": -1}}`:                                                                 2,
		`{"flavor": `:                                                                                   2,
		`{"flavor": {"memory_mb": 1}, "scheduler_hints": {"same_host_volume_id": "unknown"}}`:           2,
	} {
		offline := berth(t, status, "schedule", "--inventory", cloud, "--request", writeFile(t, "request.json", request), "-o", "json")
		assert.JSONEq(t, string(server.Client().Call(t, http.MethodPost, "/v1/schedule", request).Body), offline.stdout)
		assert.Equal(t, status != 0, offline.stderr != "", offline.stderr)
	}
}

func TestScheduleForPeople(t *testing.T) {
	args := []string{"schedule", "--inventory", writeFile(t, "cloud.yaml", twoHosts), "--request", "-", "--explain"}
	placed := command{stdin: `{"flavor": {"memory_mb": 5000}}`}.expect(t, 0, args...).stdout
	assert.Regexp(t, `INSTANCE +HOST.*\n\S+ +big `, placed)
	assert.Regexp(t, `RamFilter +2 +1`, placed)
	assert.Regexp(t, `little +- +RamFilter +.*5000`, placed)

	refused := command{stdin: `{"flavor": {"memory_mb": 9000}}`}.expect(t, 1, args...)
	assert.Regexp(t, `RamFilter +2 +0`, refused.stdout)
	assert.Contains(t, refused.stderr, "RamFilter")
	assert.Contains(t, berth(t, 2, "schedule", "--request", "absent.json").stderr, "absent.json: cannot be read")
}

func TestCheckConfig(t *testing.T) {
	conf := writeFile(t, "nova.conf", "[DEFAULT]\ntransport_url = rabbit://u:hunter2@mq\n"+
		"[filter_scheduler]\nenabled_filters = ComputeFilter, RamFilter\nrequired_filters =\n")
	yaml := writeFile(t, "berth.yaml", "server: {token: hunter2}\nram_allocation_ratio: 1.5\nsource: {inventory: absent.yaml}\n")

	text := berth(t, 0, "check-config", "--config", conf, yaml)
	assert.Contains(t, text.stdout, "ram_allocation_ratio = 1.5  ("+yaml+":2)")
	assert.Regexp(t, "warning: .*absent.yaml", text.stderr)

	data := berth(t, 0, "check-config", "--config", conf, "--config", yaml, "-o", "json")
	var report struct {
		Ratio float64 `json:"ram_allocation_ratio"`
		Chain struct{ Filters []string }
	}
	require.NoError(t, json.Unmarshal([]byte(data.stdout), &report))
	assert.Equal(t, 1.5, report.Ratio)
	assert.Equal(t, []string{"ComputeFilter", "RamFilter"}, report.Chain.Filters)
	assert.NotContains(t, text.stdout+text.stderr+data.stdout+data.stderr, "hunter2")
}

func TestBadFilesStopEveryCommand(t *testing.T) {
	cloud := writeFile(t, "cloud.yaml", "hosts:\n  - {name: a, vcpu: {total: 1}}\n")
	for config, message := range map[string]string{
		writeFile(t, "nova.conf", "[filter_scheduler]\nenabled_filters = RumFilter\n"): `nova.conf:2.*RumFilter(?s:.*)CoreFilter`,
		writeFile(t, "berth.yaml", "claims:\n  ttl: soon\n"):                           `berth.yaml:2: claims.ttl`,
		writeFile(t, "berth.yaml", "source: {inventory: "+cloud+"}\n"):                 `cloud.yaml:2.*vcpu`,
		"absent.yaml": `absent.yaml`,
	} {
		for _, args := range []string{"serve --listen 127.0.0.1:0", "schedule --request -", "check-config"} {
			assert.Regexp(t, message, command{stdin: oneGB}.expect(t, 2, append(strings.Fields(args), "--config", config)...).stderr)
		}
	}
}

func TestClaimsCommands(t *testing.T) {
	server := twoHostServer(t)
	server.Config["server.token"] = "s3cret"
	server.Start(t)
	client := server.Client().With("X-Auth-Token", "s3cret")
	hostFor(t, client, `{"flavor": {"memory_mb": 1}, "num_instances": 1000, "hosts": ["big"]}`)
	hostFor(t, client, `{"flavor": {"memory_mb": 64}, "instance_ids": ["vm1"], "hosts": ["little"], "project_id": "a\u001b[2J"}`)

	assert.Contains(t, berth(t, 1, "claims", "list", "--url", server.URL()).stderr, "a token is needed")
	operator := command{env: []string{"BERTH_URL=" + server.URL(), "BERTH_TOKEN=s3cret"}}
	assert.Equal(t, 1001, strings.Count(operator.expect(t, 0, "claims", "list", "-o", "json").stdout, `"instance_id"`))
	assert.Regexp(t, `^INSTANCE.*\nvm1 +little +no +"a\\x1b\[2J" +MEMORY_MB=64 .*\n$`, operator.expect(t, 0, "claims", "list", "--host", "little").stdout)

	assert.JSONEq(t, `{"freed": ["vm1"]}`, operator.expect(t, 1, "claims", "delete", "vm1", "unknown", "-o", "json").stdout)
	assert.Contains(t, operator.expect(t, 1, "claims", "delete", "vm1").stderr, "HTTP 404, req-")
	operator.expect(t, 2, "claims", "delete", "../schedule")
	operator.expect(t, 2, "claims", "list", "--url", server.Addr)
	server.Stop(t)
	assert.Contains(t, operator.expect(t, 1, "claims", "list").stderr, "no answer from Berth at "+server.URL())
}

func TestReadmeShowsAHintedPlacement(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	server := berthtest.NewServer(t)
	server.DataDir = ""
	server.Start(t)
	readme := readFile(t, filepath.Join(berthtest.Root(t), "README.md"))
	_, line, found := strings.Cut(readme, "```sh\ncurl ")
	require.True(t, found)
	line, _, _ = strings.Cut(line, "```")
	shell := command{program: "sh", env: []string{"no_proxy=127.0.0.1"}}
	answer := shell.expect(t, 0, "-c", "curl "+strings.Replace(line, "127.0.0.1:8780", server.Addr, 1)).stdout
	assert.Regexp(t, `"host":"node07","weight":[\d.]+,"local":true`, answer)
}
