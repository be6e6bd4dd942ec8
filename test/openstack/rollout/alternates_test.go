//go:build openstack

package rollout_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/rollout/driver"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
	"github.com/berth/berth/test/rollouttest"
)

func (l lab) on(name, host string) cloudtest.Boot {
	return l.Boot(name).With("host", host).With("networks", "none")
}

// drain maintains a host, and returns the targets of its moves, with a "!" after each that was refused.
func (l lab) drain(t *testing.T, host string) (targets []string) {
	l.AwaitServers(t, "")
	berth := l.StartBerth(t, berthtest.Config{
		"rollout.hook": "true", "rollout.poll_interval": "1s", "filter_scheduler.extra_filters": "DifferentHostFilter",
	})
	r := rollouttest.Start(t, berth.V1(l.Admin), object{"action": "maintain", "hosts": []string{host}, "approved": true})
	for _, move := range r.AwaitEnd(t, rollout.Succeeded).Hosts[0].Moves {
		targets = append(targets, move.To+map[bool]string{true: "!"}[move.Error != ""])
	}
	return targets
}

func TestAServerThatNovaRefusesOnOneHostIsOfferedTheNext(t *testing.T) {
	cloudtest.NeedLab(t, "only node2 and node3 have huge pages")
	l := openLab(t)
	pages := l.NewFlavor(t, "pages", 512, object{"hw:mem_page_size": "2048"})
	server := l.on("pages", "node2").With("flavorRef", pages).Create(t, l.nova)
	l.on("filler", "node3").Create(t, l.nova)
	assert.Equal(t, []string{"node1!", "node3"}, l.drain(t, "node2"))
	assert.Equal(t, "node3", l.AwaitActive(t, server).Host)
}

func TestAMoveObeysTheHintsThatNovaShows(t *testing.T) {
	cloudtest.NeedLab(t, "it counts on three equal hosts")
	l := openLab(t)
	if l.NewestMicroversion(t) < 100 {
		t.Skip("Nova shows a server's hints from 2.100")
	}
	other := l.on("other", "node2").Create(t, l.nova)
	l.on("filler", "node3").With("flavorRef", l.NewFlavor(t, "large", 4096)).Create(t, l.nova)
	l.on("apart", "node1").Hint("different_host", []string{other}).Create(t, l.nova)
	assert.Equal(t, []string{"node3"}, l.drain(t, "node1"))
}

func TestNovaChoosesTheHostOfAnUnpinnedMove(t *testing.T) {
	l := openLab(t)
	t.Setenv("OS_CLIENT_CONFIG_FILE", l.Admin.CloudsYAML)
	session, err := openstack.Open(l.Admin.Cloud, openstack.Options{})
	require.NoError(t, err)
	t.Cleanup(session.Close)
	cloud := driver.OpenStack{Session: session, Source: openstacksource.New(session, openstacksource.Options{}), Poll: time.Second}
	server := l.on("any", l.Hosts[0].Name).Create(t, l.nova)
	for _, cold := range []bool{false, true} {
		if l.AwaitActive(t, server); cold {
			l.nova.Must(t, http.MethodPost, "/servers/"+server+"/action", object{"os-stop": nil}, nil)
		}
		from := l.AwaitServer(t, server).Host
		host, err := cloud.MoveServer(t.Context(), rollout.Move{Server: server, From: from, To: "no-such-host", Unpinned: true})
		require.NoError(t, err)
		assert.NotEqual(t, from, host)
		assert.Equal(t, host, l.AwaitServer(t, server).Host)
	}
}
