//go:build openstack

package openstack_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestEveryFormOfAHintedBoot(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	nova, host := berth.Nova(env.Member), env.Hosts[1]
	volume, second := env.NewVolume(t, env.Member, host), env.NewVolume(t, env.Member, host)

	const legacyHeader, key, hint = "X-OpenStack-Nova-API-Version", "os:scheduler_hints", "same_host_volume_id"
	forms := []struct {
		name  string
		nova  berthtest.Client
		key   string
		value any
	}{
		{"no-version", nova, key, volume},
		{"oldest", cloudtest.Microversion(nova, "2.1"), key, volume},
		{"newest", cloudtest.Microversion(nova, "latest"), key, volume},
		{"legacy-header", nova.With(legacyHeader, "2.60"), key, volume},
		{"both-headers", cloudtest.Microversion(nova, "2.19").With(legacyHeader, "2.19"), key, volume},
		{"legacy-key", nova, "OS-SCH-HNT:scheduler_hints", volume},
		{"list-of-one", nova, key, []string{volume}},
		{"list-of-two", nova, key, []string{volume, second}},
		{"project-in-path", nova.At(nova.Base + "/" + env.Member.ProjectID), key, volume},
	}
	for _, form := range forms {
		boot := env.Boot(form.name).Hint(hint, form.value)
		boot.HintsKey = form.key
		answer := boot.Post(t, form.nova)
		assert.Equal(t, http.StatusAccepted, answer.Status, "%s: %s", form.name, answer)
	}
	assert.Equal(t, map[string]int{host.Name: len(forms)}, hostsOf(t, env.AwaitServers(t, "")))
}

// Berth sends these boots on at a later microversion, which the caller must not notice.
func TestAnOldMicroversionKeepsItsMeaning(t *testing.T) {
	env := cloudtest.New(t)
	nova, host := env.StartBerth(t, nil).Nova(env.Member), env.Hosts[1]
	boot := env.Boot("old").Beside(env.NewVolume(t, env.Member, host))

	var created struct{ ID string }
	answer := boot.Post(t, nova).Expect(t, http.StatusAccepted)
	answer.DecodeKey(t, "server", &created)
	assert.Equal(t, "compute 2.1", answer.Header.Get("OpenStack-API-Version"))
	assert.Equal(t, "2.1", answer.Header.Get("X-OpenStack-Nova-API-Version"))
	assert.Equal(t, env.Name("old"), env.AwaitActive(t, created.ID).Description, "before 2.19 the name is the description")

	files := boot.With("personality", []object{{"path": "/etc/motd", "contents": "aGk="}})
	assert.Equal(t, host.Name, env.AwaitActive(t, files.Create(t, nova)).Host, "personality ends at 2.57")

	novaFault(t, boot.With("tags", []string{"a"}).Post(t, nova), http.StatusBadRequest, "badRequest") // Begins at 2.52.
}

func TestMultiCreate(t *testing.T) {
	env := cloudtest.New(t)
	nova := env.StartBerth(t, nil).Nova(env.Member)
	several := func(name string, least, most int) cloudtest.Boot {
		return env.Boot(name).With("min_count", least).With("max_count", most)
	}
	created := func(t *testing.T, name string, count int) []cloudtest.Server {
		servers := env.AwaitServers(t, name)
		require.Len(t, servers, count)
		for i, server := range servers {
			assert.Equal(t, env.Name(fmt.Sprintf("%s-%d", name, i+1)), server.Name)
		}
		return servers
	}

	t.Run("beside a volume", func(t *testing.T) {
		host := env.Hosts[1]
		several("near", 1, 3).Beside(env.NewVolume(t, env.Member, host)).Create(t, nova)
		assert.Equal(t, map[string]int{host.Name: 3}, hostsOf(t, created(t, "near", 3)))
	})
	t.Run("spread", func(t *testing.T) {
		several("apart", 2, 2).Hint("group", env.NewGroup(t, env.Member, "anti-affinity")).Create(t, nova)
		assert.Len(t, hostsOf(t, created(t, "apart", 2)), 2)
	})
	t.Run("all or nothing", func(t *testing.T) {
		boot := several("none", 2, 2).Beside(env.NewVolume(t, env.Member, env.Hosts[0])).
			Hint("group", env.NewGroup(t, env.Member, "anti-affinity"))
		novaFault(t, boot.Post(t, nova), http.StatusConflict, "conflictingRequest")
		created(t, "none", 0)
	})
}

func TestBlockDeviceMappings(t *testing.T) {
	env := cloudtest.New(t)
	nova, host := env.StartBerth(t, nil).Nova(env.Member), env.Hosts[1]
	root := env.NewVolume(t, env.Member, host, object{"imageRef": env.Image})
	data := env.NewVolume(t, env.Member, host)
	mapping := func(source, id, destination string, index int) object {
		return object{
			"source_type": source, "uuid": id, "destination_type": destination, "boot_index": index,
			"volume_size": 1, "delete_on_termination": true,
		}
	}

	const field = "block_device_mapping_v2"
	for _, boot := range []cloudtest.Boot{
		env.Boot("root").Beside(root).With("imageRef", "").With(field, []object{mapping("volume", root, "volume", 0)}),
		env.Boot("new").Beside(root).With("imageRef", nil).With(field, []object{mapping("image", env.Image, "volume", 0)}),
		env.Boot("data").Beside(data).With(field, []object{
			mapping("image", env.Image, "local", 0), mapping("volume", data, "volume", -1),
		}),
	} {
		boot.Create(t, nova)
	}

	servers := env.AwaitServers(t, "")
	require.Equal(t, map[string]int{host.Name: 3}, hostsOf(t, servers))
	for _, server := range servers {
		require.Len(t, server.Volumes, 1, server.Name)
	}
	assert.Equal(t, data, servers[0].Volumes[0].ID)
	assert.Equal(t, root, servers[2].Volumes[0].ID)
}

func TestNoValidHostIsRefusedAtOnceWithoutNamingAHost(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	nova := berth.Nova(env.Member)
	volume := env.NewVolume(t, env.Member, env.Hosts[0])
	giant := env.Boot("refused").With("flavorRef", env.NewFlavor(t, "giant", 1<<30))

	for _, boot := range []cloudtest.Boot{giant, giant.Beside(volume)} {
		message := novaFault(t, boot.Post(t, nova), http.StatusConflict, "conflictingRequest")
		assert.Contains(t, strings.ToLower(message), "no valid host")
		assert.Contains(t, message, "RamFilter")
		for _, host := range env.Hosts {
			assert.NotContains(t, message, host.Name)
		}
	}
	assert.Empty(t, env.Servers(t, ""))
	assert.Empty(t, berth.Claims(t))
}

// Until 2.103, Nova also creates servers at this path.
func TestABootUnderTheOldAliasIsPlacedToo(t *testing.T) {
	env := cloudtest.New(t)
	berth := env.StartBerth(t, nil)
	// Nova's own spreading would not choose this host every time.
	host := env.Hosts[1]
	boot := env.Boot("alias").Beside(env.NewVolume(t, env.Member, host))

	created := 0
	for _, version := range []string{"2.1", "2.74", "2.103", "latest"} {
		malformed := cloudtest.Microversion(env.Member.Nova, version).Call(t, http.MethodPost, "/os-volumes_boot", object{})
		wanted := malformed.Status
		if wanted == http.StatusBadRequest { // So Nova has the path.
			wanted, created = http.StatusAccepted, created+1
		}
		cloudtest.Microversion(berth.Nova(env.Member), version).Call(t, http.MethodPost, "/os-volumes_boot", boot).Expect(t, wanted)
	}
	assert.Equal(t, map[string]int{host.Name: created}, hostsOf(t, env.AwaitServers(t, "alias")))
}
