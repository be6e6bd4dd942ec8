package boot

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/scheduler"
)

var badBodies = []struct {
	version     openstack.Microversion
	text, words string
}{
	{1, ``, "JSON object"},
	{1, `[]`, "JSON object"},
	{1, `null`, "JSON object"},
	{1, `{"server": `, "not valid JSON"},
	{1, body("") + "{}", "more follows"},
	{1, body(`"metadata": {"a": "` + "\xff" + `"}`), "not valid JSON"},
	{1, body(`"n\u0061me": "again"`), "/server/name"},
	{1, body(`"metadata": ` + strings.Repeat("[", 20) + strings.Repeat("]", 20)), "nested"},
	{1, `{}`, "server"},
	{1, `{"server": null}`, "server"},
	{1, `{"server": {"flavorRef": "1"}}`, "server.name"},
	{1, `{"server": {"name": "a", "flavorRef": {}}}`, "server.flavorRef"},
	{1, body(`"imageRef": 7`), "server.imageRef"},
	{1, body(`"availability_zone": null`), "server.availability_zone"},
	{1, body(`"min_count": -1`), "server.min_count"},
	{1, body(`"min_count": null`), "server.min_count"},
	{1, body(`"max_count": 99999999999999999999`), "server.max_count"},
	{1, body(`"max_count": 1.5`), "server.max_count"},
	{1, body(`"min_count": 3, "max_count": "2"`), "<= max_count"},
	{1, body(`"max_count": 2, "networks": [{"port": "` + somePort + `"}]`), "server.max_count"},
	{1, body(`"networks": [{"port": "../x"}]`), "server.networks[0].port"},
	{1, body(`"networks": [7]`), "server.networks[0]"},
	{1, body("", `"os:scheduler_hints": null`), "os:scheduler_hints"},
	{1, body("", `"os:scheduler_hints": {"group": null}`), "os:scheduler_hints.group"},
	{1, body("", `"OS-SCH-HNT:scheduler_hints": {"a": [{}]}`), "OS-SCH-HNT:scheduler_hints.a"},
	{1, body("", `"os:scheduler_hints": {"a": [`+strings.Repeat("1,", maxHintValues)+`1]}`), "at most 1000 values"},
	{1, body("", `"os:scheduler_hints": `+manyHints(maxHints+1)), "at most 64 hints"},
	{1, body("", hinted, `"OS-SCH-HNT:scheduler_hints": {"a": "b"}`), "must not differ"},
	{1, body(`"block_device_mapping_v2": [{"source_type": "volume", "uuid": "x"}]`), "block_device_mapping_v2[0].uuid"},
	{
		1, body(`"block_device_mapping_v2": [{"source_type": "blank", "destination_type": "volume", "volume_size": -1}]`),
		"volume_size",
	},
	{1, body(`"block_device_mapping_v2": [` + strings.Repeat("{},", maxListItems) + `{}]`), "at most 256"},

	// Nova would accept each of these once upgraded.
	{18, body(`"description": "d"`), "server.description"},
	{51, body(`"networks": "none", "tags": []`), "server.tags"},
	{57, body(`"networks": "none", "personality": []`), "server.personality"},
	{62, body(`"networks": "none", "trusted_image_certificates": ["a"]`), "server.trusted_image_certificates"},
	{36, body(`"networks": "none"`), "server.networks"},
	{37, body(""), "server.networks"},
	{31, body(`"networks": [{"tag": "a"}]`), "server.networks[0].tag"},
	{41, body(`"networks": [{"tag": "a"}]`), "server.networks[0].tag"},
	{33, body(`"block_device_mapping_v2": [{"source_type": "blank", "tag": "a"}]`), "[0].tag"},
	{
		66, body(`"networks": [], "block_device_mapping_v2": [{"source_type": "blank", "volume_type": "a"}]`),
		"[0].volume_type",
	},
}

func manyHints(count int) string {
	hints := make([]string, count)
	for i := range hints {
		hints[i] = fmt.Sprintf(`"%d": ""`, i)
	}
	return "{" + strings.Join(hints, ",") + "}"
}

func TestABadBodyIsRefusedWithItsField(t *testing.T) {
	for _, bad := range badBodies {
		t.Run(bad.words, func(t *testing.T) {
			_, err := Parse([]byte(bad.text), bad.version)
			requireFault(t, err, http.StatusBadRequest, bad.words)
		})
	}
}

func TestNovasLooseFormsAreRead(t *testing.T) {
	req := callOf(t, 1, `{"server": {"name": "a", "flavorRef": "http://nova/flavors/42",
		"min_count": "2", "return_reservation_id": "True"},
		"OS-SCH-HNT:scheduler_hints": {"one": "a", "many": ["a", "b"], "number": 7}}`).Request
	assert.Equal(t, "42", req.FlavorID)
	assert.Equal(t, []int{2, 2}, []int{req.MinCount, req.MaxCount})
	assert.True(t, req.WantsReservation)
	assert.Equal(t, hoststate.Hints{"one": {"a"}, "many": {"a", "b"}, "number": {"7"}}, req.Hints)
}

func TestMicroversionHeaders(t *testing.T) {
	read := func(modern, legacy string) (openstack.Microversion, error) {
		header := http.Header{}
		for name, value := range map[string]string{openstack.VersionHeader: modern, openstack.LegacyVersionHeader: legacy} {
			if value != "" {
				header.Set(name, value)
			}
		}
		return MicroversionOf(header)
	}
	for headers, want := range map[[2]string]openstack.Microversion{
		{"", ""}: 1, {"", "2.60"}: 60, {"compute 2.9", "2.60"}: 9, {"volume 3.1", "2.60"}: 60,
		{"compute 2.5, volume 3.1, Compute 2.100", ""}: 100, {"compute latest", ""}: openstack.LatestMicroversion,
	} {
		got, err := read(headers[0], headers[1])
		require.NoError(t, err)
		assert.Equal(t, want, got, headers)
	}
	for text, status := range map[string]int{"2": 400, "2.01": 400, "2.x": 400, "2.0": 406, "3.1": 406} {
		_, err := read("compute "+text, "")
		requireFault(t, err, status, text)
	}
}

// FuzzBoot checks that a pinned create names Berth's host and no other,
// and asks for what the caller asked for.
func FuzzBoot(f *testing.F) {
	for _, bad := range badBodies {
		f.Add(bad.text, uint8(bad.version))
	}
	for _, server := range []string{
		"", `"host": "mine"`, `"availability_zone": "a:mine"`, `"availability_zone": "a", "personality": [{}]`,
		`"max_count": "3"`,
		`"networks": [{"port": "` + somePort + `", "uuid": ""}]`,
		`"block_device_mapping": [{"volume_id": "` + ownVolume + `", "device_name": "vda"}]`,
	} {
		f.Add(body(server, hinted), uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, minor uint8) {
		req, err := Parse([]byte(text), openstack.Microversion(max(minor, 1)))
		if err != nil {
			requireFault(t, err, http.StatusBadRequest, "")
			return
		}
		_, _ = translate(t.Context(), fakeCatalog{}, req, "alpha") // Must not panic.
		create, err := (&createCall{request: req, host: "node1", forced: req.injectsFiles}).encode()
		if req.NamesHost {
			require.ErrorContains(t, err, "whose caller named a host")
			return
		}
		require.NoError(t, err)
		again, err := Parse(create.Body, create.Version)
		require.NoError(t, err)
		require.NotContains(t, again.server, "hypervisor_hostname")
		if req.injectsFiles {
			require.Equal(t, []any{nil, req.Zone + ":node1"}, []any{again.server["host"], again.Zone})
		} else {
			require.Equal(t, []any{"node1", req.Zone}, []any{again.server["host"], again.Zone})
		}
		delete(req.Hints, scheduler.HintClaim)
		asked := func(r *Request) []any {
			return []any{r.Name, r.FlavorID, r.ImageID, r.MinCount, r.MaxCount, r.Hints, r.Devices, r.Ports}
		}
		require.Equal(t, asked(req), asked(again))
	})
}
