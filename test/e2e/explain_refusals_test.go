package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/api"
	"github.com/berth/berth/test/berthtest"
)

const cloudWithOutages = `
hosts:
  - {name: a, vcpus: {total: 8}, memory_mb: {total: 2560}, disk_gb: {total: 100}, instances: [on-a]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 65536}, disk_gb: {total: 100}}
  - {name: dead, up: false, vcpus: {total: 8}, memory_mb: {total: 65536}, disk_gb: {total: 100}, instances: [on-dead]}
  - {name: "off", enabled: false, vcpus: {total: 8}, memory_mb: {total: 65536}, disk_gb: {total: 100}}
flavors: [{id: "1", name: small, vcpus: 1, memory_mb: 512}]
volumes:
  - {id: vol-a, host: "a@lvm#fast", size_gb: 10}
  - {id: vol-dead, host: "dead@lvm#fast", size_gb: 10}
  - {id: vol-off, host: "off@lvm#fast", size_gb: 10}
`

// startWithOutages follows the shim's manual, which has Berth read Nova's own configuration.
func startWithOutages(t *testing.T) (server *berthtest.Server, explain func(string) string) {
	server = berthtest.NewServer(t, "--inventory", writeFile(t, "cloud.yaml", cloudWithOutages),
		"--config", berthtest.Root(t)+"/etc/nova-shim/nova.conf")
	server.Start(t)
	return server, func(of string) string { return berth(t, 0, "explain", of, "--url", server.URL()).stdout }
}

func beside(volume string) string {
	return `"scheduler_hints": {"same_host_volume_id": "` + volume + `"}`
}

func TestVolumeHintsWorkWithNovasFilterList(t *testing.T) {
	t.Parallel()
	server, _ := startWithOutages(t)
	assert.Equal(t, []string{"a"}, askAsShim(t, server.Client(), beside("vol-a"), "").Passed)
	awaitLog(t, server, "path=/v1/nova/select")
	assert.NotContains(t, server.Log(t), "level=WARN")

	request := `{"flavor": {"vcpus": 1, "memory_mb": 1}, ` + beside(volumeOnLittle) + `}`
	schedule := func(status int, name, config string) outcome {
		return command{stdin: request}.expect(t, status, "schedule", "--request", "-",
			"--inventory", writeFile(t, "cloud.yaml", twoHosts), "--config", writeFile(t, name, config))
	}
	assert.Regexp(t, `little +\S+ +yes`,
		schedule(0, "nova.conf", "[filter_scheduler]\nenabled_filters = ComputeFilter").stdout)
	assert.Contains(t, schedule(2, "berth.yaml", "filter_scheduler: {enabled_filters: [ComputeFilter]}").stderr,
		"not enabled")
}

const volumeOnLittle = "7c9e6679-7425-40de-944b-e07fc1f90ae7"

func TestARefusalSaysWhatIsWrongWithTheVolumesHost(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	const offered = `, "hosts": ["a", "b"]`

	assert.Contains(t, askAsShim(t, server.Client(), beside("vol-dead")+offered, "").Refusal, "is on a host, which is down")
	told := explain("vm")
	assert.Contains(t, told, "volume vol-dead is on dead, which is down")
	assert.Regexp(t, `dead +- +RequestedHosts +was not offered by Nova, and is down`, told)
	assert.Regexp(t, `b +- +VolumeAffinityFilter +does not hold volume vol-dead`, told)

	assert.Contains(t, askAsShim(t, server.Client(), beside("vol-off")+offered, "").Refusal, "which is disabled")
	assert.Contains(t, askAsShim(t, server.Client(), beside("vol-a")+`, "hosts": ["b"]`, "").Refusal,
		"which Nova did not offer")

	// Without the shim no verdicts are asked for, and the answer has none.
	refusal := server.Client().Call(t, http.MethodPost, "/v1/schedule",
		`{"flavor": {"memory_mb": 4096}, `+beside("vol-a")+`}`)
	assert.NotContains(t, refusal.String(), `"hosts"`)
	told = explain(refusal.Header.Get("X-OpenStack-Request-ID"))
	assert.Regexp(t, `(?s)a +- +RamFilter +\w.*dead +- +ComputeFilter +is down`, told)
}

func TestAMoveWarnsOfTheDataThatItLeaves(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	move := func(id, more string) shimAnswer {
		return askAsShim(t, server.Client(),
			fmt.Sprintf(`"instance_ids": [%q], "move": true, "hosts": ["b"], %s`, id, more), "")
	}
	assert.Contains(t, move("on-a", `"volumes": [{"id": "vol-a"}], "locality": "strict-local"`).Refusal,
		"allow_resize_to_same_host")
	assert.Empty(t, move("on-a", beside("vol-a")+`, "hosts": ["a", "b"]`).Warnings)
	assert.Regexp(t, "leaves volume vol-a behind on a.*allow_resize_to_same_host", move("on-a", beside("vol-a")).Warnings)

	fromVolume := move("on-dead", `"volumes": [{"id": "vol-dead"}], "boot_from_volume": true`)
	assert.Equal(t, []string{"b"}, fromVolume.Passed)
	require.Len(t, fromVolume.Warnings, 1)
	assert.Contains(t, fromVolume.Warnings[0], "volume vol-dead is only on dead, which is down")
	assert.Regexp(t, "root disk is on dead, which is down", move("on-dead", `"volumes": []`).Warnings)
	assert.Contains(t, explain("on-dead"), "Warning: volume vol-dead is only on dead")
	awaitLog(t, server, `level=WARN msg="volume vol-dead is only on dead`)
}

func TestAMultiCreateThatFailsLaterIsNotPlaced(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	ask := func(client berthtest.Client, id, volume string) shimAnswer {
		return askAsShim(t, client, beside(volume)+`, "instance_ids": ["`+id+`"]`, `"batch": true`)
	}
	ask(server.Client(), "other", "vol-a")
	batch := server.Client().With("X-OpenStack-Request-ID", "req-"+volumeOnLittle)
	require.Empty(t, ask(batch, "first", "vol-a").Refusal)
	require.NotEmpty(t, ask(batch, "second", "vol-a").Refusal)

	assert.Regexp(t, `Outcome: +failed\nWhy: +Nova failed the whole multi-create, since server second was refused`,
		explain("first"))
	assert.Regexp(t, `Outcome: +no_valid_host`, explain("second"))
	assert.Regexp(t, `Outcome: +placed`, explain("other"))
}

func TestRefusalsBeforeTheSchedulerAreRecordedOnce(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	server.Client().Call(t, http.MethodPost, "/v1/nova/select", `{"request": {"flavor": {"vcpus": 1}, "instance_ids": ["vm"],
		"hosts": ["a"], "availability_zone": "`+strings.Repeat("z", 300)+`"}}`).Expect(t, http.StatusBadRequest)
	assert.Regexp(t, `Outcome: +bad_request\nWhy: +availability_zone: is longer`, explain("vm"))

	for fields, want := range map[string]string{
		`"flavorRef": "gone"`:                              "Flavor gone could not be found",
		`"flavorRef": "1", "availability_zone": "nowhere"`: "no valid host",
	} {
		answer := server.Client().Call(t, http.MethodPost, "/v2.1/servers", `{"server": {"name": "a", "imageRef": "i", `+fields+`}}`)
		var page api.DecisionsPage
		server.Client().Must(t, http.MethodGet, "/v1/decisions/"+answer.Header.Get("X-Compute-Request-Id"), nil, &page)
		require.Len(t, page.Decisions, 1)
		assert.Contains(t, page.Decisions[0].Message, want)
	}
}

func TestExplainTakesAName(t *testing.T) {
	t.Parallel()
	server, explain := startWithOutages(t)
	for _, name := range []string{"web & db/1", "twin", "twin"} {
		server.Client().Must(t, http.MethodPost, "/v2.1/servers",
			`{"server": {"name": "`+name+`", "imageRef": "i", "flavorRef": "1"}}`, nil)
	}
	assert.Regexp(t, `(?s)Server: +web & db/1 .*Host: +b.*Outcome: +placed`, explain("web & db/1"))
	assert.Contains(t, berth(t, 2, "explain", "twin", "--url", server.URL()).stderr, `2 servers are named "twin"`)
}
