package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/test/berthtest"
)

func decisionsAt(t *testing.T, server *berthtest.Server, query string) (page api.DecisionsPage) {
	t.Helper()
	server.Client().Must(t, http.MethodGet, "/v1/decisions?"+query, nil, &page)
	return page
}

// awaitStored does without reading a decision, since that would store it.
func awaitStored(t *testing.T, server *berthtest.Server) {
	t.Helper()
	berthtest.Eventually(t, "the decisions are stored", func() error {
		if !strings.Contains(server.Client().Call(t, http.MethodGet, "/metrics", nil).String(), "berth_decision_log_unsaved 0\n") {
			return errors.New("some are not")
		}
		return nil
	})
}

func claimAs(id string) string {
	return `{"flavor": {"vcpus": 1, "memory_mb": 1}, "instance_ids": ["` + id + `"]}`
}

func numbersOf(page api.DecisionsPage) (numbers []string) {
	for _, r := range page.Decisions {
		numbers = append(numbers, fmt.Sprint(r.Sequence, "=", r.Request.InstanceIDs[0]))
	}
	return numbers
}

func TestDecisionsOutliveAStopAndACrash(t *testing.T) {
	t.Parallel()
	server := twoHostServer(t)
	server.Start(t)
	hostFor(t, server.Client(), claimAs("a"))
	hostFor(t, server.Client(), claimAs("b"))
	before := decisionsAt(t, server, "limit=1")
	hostFor(t, server.Client(), claimAs("c"))
	server.Stop(t)

	server.Start(t)
	hostFor(t, server.Client(), claimAs("d"))
	awaitStored(t, server)
	server.Kill(t)

	server.Start(t)
	assert.Equal(t, []string{"4=d", "3=c", "2=b", "1=a"}, numbersOf(decisionsAt(t, server, "")))
	assert.Equal(t, []string{"1=a"}, numbersOf(decisionsAt(t, server, "marker="+before.NextMarker)))
	assert.Equal(t, before.Decisions, decisionsAt(t, server, "sequence=2").Decisions)
}

func TestBerthPlacesThoughItsDecisionsAreDamaged(t *testing.T) {
	t.Parallel()
	server := twoHostServer(t)
	file := filepath.Join(server.DataDir, "decisions", "berth.db")
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte("not a database"), 0o600))
	server.Start(t)
	hostFor(t, server.Client(), claimAs("a"))
	page := decisionsAt(t, server, "")
	assert.Equal(t, []string{"1=a"}, numbersOf(page))
	assert.Contains(t, page.Warnings[0], file)
	assert.Contains(t, page.Warnings[0], "no claim is lost")
	assert.Equal(t, "not a database", readFile(t, file))
}

func TestSearchingAndSummingUpDecisions(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	client := server.Client()
	run := func(status int, args ...string) string {
		said := berth(t, status, append(args, "--url", server.URL())...)
		return said.stdout + said.stderr
	}
	boot := func(fields string) berthtest.Response {
		return client.Call(t, http.MethodPost, "/v2.1/shop/servers", `{"server": {"imageRef": "i", `+fields+`}}`)
	}
	boot(`"name": "web", "flavorRef": "1", "max_count": 12`).Expect(t, http.StatusAccepted)
	boot(`"name": "typo", "flavorRef": "9"`).Expect(t, http.StatusBadRequest)
	boot(`"name": "lost", "flavorRef": "1", "availability_zone": "nowhere"`).Expect(t, http.StatusConflict)
	for range 120 {
		client.Call(t, http.MethodPost, "/v1/schedule", `{"flavor": {"vcpus": 99, "memory_mb": 99999}, "project_id": "big"}`)
	}

	assert.Regexp(t, `(?m)^1 .* placed +\S+00c \+11 +web-12 +shop +[ab] `, run(0, "decisions", "--name", "web-12"))
	assert.Regexp(t, `Placed: +\S+00c on [ab]\n`, explain("web-12"))
	assert.Regexp(t, `(?m)^2 .* typo +shop .*Flavor … could not be found`, run(0, "decisions", "ty", "--since", "1h"))
	assert.Contains(t, explain("lost"), "AvailabilityZoneFilter removed", "a boot that made no server is found by name")
	assert.Equal(t, 1, strings.Count(run(0, "decisions", "--until", "1h"), "\n"))
	var page api.DecisionsPage
	require.NoError(t, json.Unmarshal([]byte(run(0, "decisions", "--cause", "RamFilter", "--limit", "110", "-o", "json")), &page))
	assert.Equal(t, []any{110, "14"}, []any{len(page.Decisions), page.NextMarker})

	assert.Regexp(t, `(?s): 122\n.*120 +no_valid_host +RamFilter .*big \(120\).*`+
		`b lacks \d+ MB and \d+ vCPUs`, run(0, "refusals"))
	var refusals decisions.Refusals
	require.NoError(t, json.Unmarshal([]byte(run(0, "refusals", "--project", "shop", "-o", "json")), &refusals))
	assert.Len(t, refusals.Causes, 2)
	metrics := client.Call(t, http.MethodGet, "/metrics", nil).String()
	assert.Contains(t, metrics, `berth_refusals_total{cause="RamFilter"} 120`)
	assert.Contains(t, metrics, `berth_refusals_total{cause="bad_request"} 1`)

	assert.Contains(t, run(2, "refusals", "--since", "last night"), "such as 90m")
	assert.Contains(t, run(2, "decisions", "--since", "1h", "--until", "2h"), "must not be before since")
	run(2, "decisions", "--limit", "0")
	for _, query := range []string{"sequence=0", "since=-1h", "since=99999d", "q=" + strings.Repeat("x", 256)} {
		client.Call(t, http.MethodGet, "/v1/decisions?"+query, nil).Expect(t, http.StatusBadRequest)
	}
}

func TestTheSummaryOfShadowMode(t *testing.T) {
	t.Parallel()
	client := shimServer(t)
	for i, choice := range []string{"a", "b", "c", "full"} {
		askAsShim(t, client, fmt.Sprintf(`"instance_ids": ["vm%d"]`, i), `"nova_choice": "`+choice+`"`)
	}
	askAsShim(t, client, `"instance_ids": ["vm4"], "hosts": ["full"]`, `"nova_choice": "full"`)
	told := berth(t, 0, "shadow", "--url", client.Base).stdout
	assert.Contains(t, told, "same (1), tie (1), different (2), refused (1)")
	assert.Regexp(t, `vm4 +refused +full +- +RamFilter rejects full, which needs 1024 MB`, told)
	assert.Regexp(t, `vm3 +different +full +a +RamFilter rejects full, which needs 1024 MB`, told)
	assert.Regexp(t, `vm2 +different +c +a +a weighs .* RAMWeigher gives it the largest lead, 0.500`, told)
	assert.NotRegexp(t, `vm[01]`, told)

	var summary decisions.ShadowSummary
	require.NoError(t, json.Unmarshal(
		[]byte(berth(t, 0, "shadow", "--cause", "RAMWeigher", "-o", "json", "--url", client.Base).stdout), &summary))
	assert.Equal(t, []int{5, 1}, []int{summary.Compared, len(summary.Servers)})
	assert.Contains(t, client.Call(t, http.MethodGet, "/metrics", nil).String(), `berth_shadow_differences_total{cause="RamFilter"} 2`)
}

func TestARefusalNamesEveryChangeThatItTakes(t *testing.T) {
	t.Parallel()
	server, _ := startWithOutages(t)
	for fields, want := range map[string]string{
		`"flavor": {"vcpus": 40, "memory_mb": 70000}`: "; b lacks 4464 MB and 32 vCPUs: " +
			"it has room for a flavor of at most 65536 MB and 8 vCPUs",
		`"flavor": {"vcpus": 9, "memory_mb": 65537, "root_gb": 101}`: "; b lacks 1 MB, 1 vCPUs and 1 GB of disk:",
		`"flavor": {"memory_mb": 65537}, "availability_zone": "z"`:   "; even without the availability zone, b lacks 1 MB:",
		`"flavor": {"vcpus": 1}, "availability_zone": "z", "hosts": ["dead"]`: "; without the availability zone " +
			"and ComputeFilter 1 host fits",
	} {
		assert.Contains(t, server.Client().Call(t, http.MethodPost, "/v1/schedule", "{"+fields+"}").String(), want)
	}
	hostFor(t, server.Client(), `{"flavor": {"vcpus": 8, "memory_mb": 65536}}`)
}
