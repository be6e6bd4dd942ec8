package api

import (
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

func parse(body string) (*scheduler.Request, error) {
	var request ScheduleRequest
	if err := DecodeFrom(strings.NewReader(body), &request); err != nil {
		return nil, err
	}
	if err := request.check(); err != nil {
		return nil, err
	}
	return request.convert(), nil
}

// small returns a valid request with further members.
func small(members ...string) string {
	return "{" + strings.Join(append([]string{`"flavor": {"vcpus": 1, "memory_mb": 512}`}, members...), ", ") + "}"
}

// series repeats a format that takes a number.
func series(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

const everyField = `{
	"flavor": {"id": "1", "name": "small", "vcpus": 1, "memory_mb": 2, "root_gb": 3, "ephemeral_gb": 4, "swap_mb": 5,
			"extra_specs": {"a": "b"}},
	"image": {"id": "i", "name": "debian", "properties": {"c": "d"}}, "project_id": "demo", "availability_zone": "a",
	"num_instances": 2, "instance_ids": ["x", "y"], "scheduler_hints": {"group": "g", "different_host": ["p", "q"]},
	"volumes": [{"id": "v", "locality": "disabled"}, {"size_gb": 1.5, "volume_type": "thick", "new_id": "n"}], "locality": "strict-local",
	"boot_from_volume": true, "move": true, "hosts": [], "ignore_hosts": ["h"], "dry_run": true, "explain": true,
	"verdicts": true, "shortlist": true, "replace": true, "labels": {"e": "f"}}`

func TestEveryFieldReachesTheScheduler(t *testing.T) {
	request, err := parse("\ufeff" + everyField)
	require.NoError(t, err)
	assert.Equal(t, &scheduler.Request{
		Request: hoststate.Request{
			Flavor: hoststate.Flavor{
				ID: "1", Name: "small", VCPUs: 1, MemoryMB: 2, RootGB: 3, EphemeralGB: 4, SwapMB: 5,
				ExtraSpecs: map[string]string{"a": "b"},
			},
			Image:     hoststate.Image{ID: "i", Name: "debian", Properties: map[string]string{"c": "d"}},
			ProjectID: "demo", AvailabilityZone: "a", Hints: hoststate.Hints{"group": {"g"}, "different_host": {"p", "q"}},
			Volumes:  []hoststate.VolumeRequest{{ID: "v", Locality: "disabled"}, {SizeGB: 1.5, TypeName: "thick", NewID: "n"}},
			Locality: hoststate.StrictLocal, BootFromVolume: true, Move: true,
		},
		Count: 2, InstanceIDs: []string{"x", "y"}, Hosts: []string{}, IgnoreHosts: []string{"h"},
		DryRun: true, Explain: true, Verdicts: true, Shortlist: true, Replace: true, Labels: map[string]string{"e": "f"},
	}, request)
}

func TestNullFieldIsAbsent(t *testing.T) {
	request, err := parse(small(`"hosts": null, "image": null, "availability_zone": null, "scheduler_hints": null, "num_instances": null`))
	require.NoError(t, err)
	assert.Equal(t, &scheduler.Request{Request: hoststate.Request{Flavor: hoststate.Flavor{VCPUs: 1, MemoryMB: 512}}}, request)
}

var badRequests = []struct{ body, message string }{
	{``, "the body is empty"},
	{`[]`, "body: must be an object"},
	{`null`, "flavor: is required"},
	{`{"flavor": {"vcpus": 1,`, "flavor: malformed JSON at line 1"},
	{small() + "\n{}", "body: malformed JSON at line 2"},
	{small(`"project_id": "` + "\xff" + `"`), "project_id: malformed JSON"},
	{`{"flavor": {}}`, "flavor: needs vcpus"},
	{`{"flavor": "small"}`, "flavor: must be an object"},
	{`{"flavor": {"ram": 1}}`, "flavor.ram: unknown field"},
	{`{"flavor": {"VCPUS": 1}}`, "flavor.VCPUS: unknown field"},
	{`{"flavor": {"vcpus": 1, "vcpus": 2}}`, "flavor.vcpus: given twice"},
	{`{"flavor": {"vcpus": -1}}`, "flavor.vcpus must be between 0 and"},
	{`{"flavor": {"vcpus": 1.5}}`, "flavor.vcpus: must be a whole number"},
	{`{"flavor": {"vcpus": "1"}}`, "flavor.vcpus: must be a whole number"},
	{`{"flavor": {"root_gb": 2147483648}}`, "flavor.root_gb must be between 0 and"},
	{`{"flavor": {"memory_mb": 99999999999999999999}}`, "flavor.memory_mb: the number is out of range"},
	{`{"flavor": {"vcpus": 1, "extra_specs": {"hw:x": null}}}`, "flavor.extra_specs.hw:x: must be a string"},
	{`{"flavor": {"vcpus": 1, "extra_specs": {"hw:x": {}}}}`, "flavor.extra_specs.hw:x: must be a string"},
	{small(`"dry_run": "yes"`), "dry_run: must be true or false"},
	{small(`"num_instances": 0`), "num_instances: must be between 1 and 1000"},
	{small(`"num_instances": 1001`), "num_instances must be between 1 and 1000"},
	{small(`"num_instances": 2, "instance_ids": ["a"]`), "instance_ids has 1 ids"},
	{small(`"instance_ids": ["a", "a"]`), "instance_ids[1] repeats"},
	{small(`"instance_ids": ["a", "a/b"]`), "instance_ids[1] must be an id"},
	{small(`"instance_ids": [null]`), "instance_ids[0] must be an id"},
	{small(`"move": true`), "a move needs instance_ids"},
	{small(`"scheduler_hints": []`), "scheduler_hints: must be an object"},
	{small(`"scheduler_hints": {"group": null}`), "scheduler_hints.group: must be a string or a list"},
	{small(`"scheduler_hints": {"group": {"id": "g"}}`), "scheduler_hints.group: must be a string or a list"},
	{small(`"scheduler_hints": {"x": 7}`), "scheduler_hints.x: must be a string or a list"},
	{small(`"scheduler_hints": {"x": ["a", null]}`), "scheduler_hints.x[1]: must be a string"},
	{small(`"scheduler_hints": {"group": ["a", "b"]}`), "scheduler_hints.group must be an id"},
	{small(`"scheduler_hints": {"same_host_volume_id": []}`), "scheduler_hints.same_host_volume_id must be 1 to 64 ids"},
	{small(`"scheduler_hints": {"same_host_volume_id": ""}`), "scheduler_hints.same_host_volume_id must be an id"},
	{small(`"scheduler_hints": {"same_host_volume_id": ".."}`), "scheduler_hints.same_host_volume_id must be an id"},
	{small(`"scheduler_hints": {"x": ` + strings.Repeat("[", 100) + `}`), "nested deeper than the limit of 16"},
	{small(`"volumes": [{}]`), "volumes[0].size_gb: is required"},
	{small(`"volumes": [{"id": "v"}, {"size_gb": -4}]`), "volumes[1].size_gb must be above 0"},
	{small(`"volumes": [{"size_gb": 1e999}]`), "volumes[0].size_gb: the number is out of range"},
	{small(`"volumes": [{"id": "v", "size_gb": 4}]`), "volumes[0].id: names a volume that exists"},
	{small(`"volumes": [{"id": "v?all_tenants=1"}]`), "volumes[0].id must be an id"},
	{small(`"locality": "near"`), "locality must be strict-local, best-effort or disabled"},
	{small(`"ignore_hosts": "node1"`), "ignore_hosts: must be a list"},
	{small(`"hosts": "a"`), "hosts: must be a list"},
	{small(`"hosts": {}`), "hosts: must be a list"},
	{small(`"hosts": ["a", 1]`), "hosts[1]: must be a string"},
	{small(`"hosts": ["a", ["b"]]`), "hosts[1]: must be a string"},
	{small(`"hosts": ["a", ""]`), "hosts[1]: must be a name"},
}

func TestBadRequestsNameTheField(t *testing.T) {
	router := demo(t)
	for _, c := range badRequests {
		failure := failureOf(t, call(router, "POST", "/v1/schedule", c.body), 400)
		assert.Contains(t, failure.Message, c.message, c.body)
		assert.True(t, strings.HasPrefix(failure.Message, failure.Field), "%+v", failure)
	}
}

func TestLimitsAreExact(t *testing.T) {
	for _, c := range []struct {
		field, around, item string
		limit               int
	}{
		{"instance_ids", `"instance_ids": [%s]`, `"i%d"`, 1000},
		{"scheduler_hints", `"scheduler_hints": {%s}`, `"h%d": "v"`, 64},
		{"scheduler_hints.same_host", `"scheduler_hints": {"same_host": [%s]}`, `"i%d"`, 1000},
		{"volumes", `"volumes": [%s]`, `{"id": "v%d"}`, 64},
		{"image.properties", `"image": {"properties": {%s}}`, `"p%d": "v"`, 512},
		{"labels", `"labels": {%s}`, `"l%d": "v"`, 16},
		{"hosts", `"hosts": [%s]`, `"compute-%06d.row-12.region-one.cloud.example.org"`, 100_000},
	} {
		_, err := parse(small(fmt.Sprintf(c.around, series(c.limit, c.item))))
		assert.NoError(t, err, c.field)
		_, err = parse(small(fmt.Sprintf(c.around, series(c.limit+1, c.item))))
		require.ErrorContains(t, err, fmt.Sprint("the limit is ", c.limit), c.field)
		assert.Equal(t, c.field, AsError(err).Field)
	}
}

func TestLargeBodies(t *testing.T) {
	padded := small() + strings.Repeat(" ", MaxBodyBytes-len(small()))
	_, err := parse(padded)
	require.NoError(t, err)
	for name, body := range map[string]io.Reader{
		"stated length": strings.NewReader(padded + " "),
		"chunked":       io.MultiReader(strings.NewReader(padded + " ")),
		"many values":   strings.NewReader(small(`"volumes": [` + strings.Repeat("{},", maxValues) + "{}]")),
	} {
		err := Decode(httptest.NewRequest("POST", "/", body), new(ScheduleRequest))
		require.ErrorContains(t, err, "limit", name)
		assert.Equal(t, 413, AsError(err).Status, name)
	}
}
