package novaobject

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
)

// sentSpecs reads what `test/parity/objects/objects.py specs` printed under a release.
func sentSpecs(t testing.TB, release string) (specs map[string]json.RawMessage) {
	text, err := os.ReadFile("testdata/specs-" + release + ".json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &specs))
	return specs
}

func repeatedID(digit string) string {
	return strings.ReplaceAll("00000000-0000-0000-0000-000000000000", "0", digit)
}

func TestDecodeSpec(t *testing.T) {
	id := repeatedID
	for _, release := range []string{"zed", "current"} {
		decode := func(name string) *Spec {
			spec, err := DecodeSpec([]byte(sentSpecs(t, release)[name]))
			require.NoError(t, err, "%s of %s", name, release)
			require.NotNil(t, spec.Topology)
			return spec
		}
		boot := decode("boot")
		assert.Equal(t, &Spec{
			Request: hoststate.Request{
				Flavor: hoststate.Flavor{ID: "42", Name: "small", VCPUs: 2, MemoryMB: 2048, RootGB: 20, EphemeralGB: 5,
					SwapMB: 512, ExtraSpecs: map[string]string{"trait:CUSTOM_FAST": "required"}},
				Image: hoststate.Image{ID: id("2"), Name: "debian", DiskFormat: "qcow2", Properties: map[string]string{
					"hw_architecture": "x86_64", "hw_pmu": "True", "hw_boot_menu": "False", "hw_video_ram": "16",
					"trait:CUSTOM_SAFE": "required"}},
				ProjectID: "alpha", AvailabilityZone: "east", BootFromVolume: true, Topology: boot.Topology,
				Hints: hoststate.Hints{"group": {id("3")}, "same_host_volume_id": {id("5")}},
			},
			InstanceID: id("1"), UserID: "alice", NumInstances: 3,
			ServerGroup: &hoststate.Group{ID: id("3"), Policy: hoststate.AntiAffinity, Members: []string{id("1")},
				MaxServersPerHost: 2},
			GroupHosts: []string{"node1", "node1"},
			Groups: []hoststate.RequestGroup{
				{RequesterID: id("4"), Resources: map[string]int64{"NET_BW_EGR_KILOBIT_PER_SEC": 1000},
					RequiredTraits: []string{"CUSTOM_A", "CUSTOM_B"}, ForbiddenTraits: []string{}, MemberOf: [][]string{},
					ForbiddenAggregates: []string{}},
				{Resources: map[string]int64{"VGPU": 1}, ForbiddenTraits: []string{"CUSTOM_C"}, InTree: id("5"),
					RequiredTraits: []string{},
					MemberOf:       [][]string{{id("6"), id("7")}}, ForbiddenAggregates: []string{id("8")}, AnyProviders: true},
			},
			RootRequired: []string{"CUSTOM_R"}, RootForbidden: []string{"CUSTOM_F"}, SameSubtree: [][]string{{id("4")}},
			Networks: []Network{{NetworkID: id("6"), Address: "10.0.0.5"}, {PortID: id("4")}},
		}, boot, release)

		move := decode("move")
		assert.Equal(t, Destination{Host: "node3", Node: "node3.lab.test", ForbiddenAggregates: []string{id("8")},
			MemberOf: [][]string{{id("6"), id("7")}, {id("5")}}}, move.Destination)
		assert.Equal(t, []any{id("9"), true, []string{"node1"}}, []any{move.Cell, move.OtherCells, move.IgnoreHosts})
		assert.Equal(t, []int{2, 2}, []int{move.Topology.Cells[0].Dedicated, move.Topology.PCI[0].Count})

		rebuild := decode("rebuild")
		assert.True(t, rebuild.Rebuild)
		assert.Empty(t, rebuild.Hints, "neither the mark, nor a group that Nova does not have")
		assert.Equal(t, [][]string{{"node3"}, {"node3.lab.test"}}, [][]string{rebuild.ForceHosts, rebuild.ForceNodes})
	}
}

func TestEveryObjectThatIsTooNewIsRefused(t *testing.T) {
	specs := sentSpecs(t, "current")
	text := string(specs["boot"]) + "\n" + string(specs["move"])
	for name := range newest {
		version := regexp.MustCompile(`(name": "` + name + `", "nova_object.namespace": "nova", "nova_object.version": ")[\d.]+`)
		require.Regexp(t, version, text)
		for line := range strings.Lines(text) {
			if !version.MatchString(line) {
				continue
			}
			_, err := DecodeSpec([]byte(version.ReplaceAllString(line, "${1}1.99")))
			var tooNew *VersionError
			require.ErrorAs(t, err, &tooNew, name)
			assert.Equal(t, VersionError{name, "1.99", newest[name]}, *tooNew)
		}
	}
}

func TestCompatible(t *testing.T) {
	for version, want := range map[string]bool{
		"1.15": true, "1.9": true, "1.15.2": true, "1.16": false, "2.0": false, "0.1": false, "1": false, "1.-1": false,
	} {
		assert.Equal(t, want, Compatible("1.15", version), version)
	}
}

func TestWhatIsNotASpecIsRefused(t *testing.T) {
	boot := string(sentSpecs(t, "zed")["boot"])
	for _, c := range []struct{ text, want string }{
		{"", "unexpected EOF"},
		{"null", "it has no flavor"},
		{"[]", "JSON array"},
		{"{}", "in place of a RequestSpec"},
		{boot[:len(boot)/2], "unexpected EOF"},
		{strings.Replace(boot, `"Flavor"`, `"Instance"`, 1), `found "Instance" in place of a Flavor`},
		{strings.Replace(boot, `"vcpus": 2`, `"vcpus": "2"`, 1), "vcpus"},
		{strings.Replace(boot, `per_host": "2"`, `per_host": "many"`, 1), "max_server_per_host is not a number"},
	} {
		_, err := DecodeSpec([]byte(c.text))
		assert.ErrorContains(t, err, c.want, "%.40s", c.text)
	}
	spec, err := DecodeSpec([]byte(strings.Replace(boot, `"debian"`, `"\ud800"`, 1)))
	require.NoError(t, err, "an image's name is its owner's to choose")
	assert.Equal(t, "\uFFFD", spec.Image.Name)
}

func FuzzDecodeSpec(f *testing.F) {
	for _, text := range sentSpecs(f, "current") {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if spec, err := DecodeSpec(text); err == nil {
			assert.NotNil(t, spec.Topology)
		}
	})
}
