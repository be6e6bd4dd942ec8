//go:build openstack

package rollout_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
	"github.com/berth/berth/test/rollouttest"
)

type object = cloudtest.Object

// lab is the cloud under test.
type lab struct {
	*cloudtest.Env
	script, dir string
	nova        berthtest.Client
}

func openLab(t *testing.T) lab {
	env := cloudtest.New(t)
	l := lab{
		Env: env, script: filepath.Join(berthtest.Root(t), "test", "lab", "openstack"),
		dir: filepath.Dir(filepath.Dir(cloudtest.CloudsYAML())), nova: cloudtest.Microversion(env.Admin.Nova, "2.74"),
	}
	t.Cleanup(func() {
		for _, host := range l.Hosts {
			cloudtest.Control(t, "start", "nova-compute-"+host.Name)
			l.nova.Must(t, http.MethodPut, "/os-services/"+l.service(t, host.Name).ID, object{"status": "enabled"}, nil)
			l.EnableBackend(t, host)
		}
	})
	return l
}

func (l lab) berth(t *testing.T, hook string) (*cloudtest.Berth, berthtest.Client) {
	berth := l.StartBerth(t, berthtest.Config{"rollout.hook": hook, "rollout.poll_interval": "1s", "source.locality_interval": "10s"})
	return berth, berth.V1(l.Admin)
}

type service struct {
	ID, Status, State string
	Reason            string `json:"disabled_reason"`
}

// reasons says why a host's nova-compute and cinder-volume are disabled.
func (l lab) reasons(t *testing.T, host cloudtest.Host) []string {
	storage := l.VolumeService(t, host)
	assert.False(t, storage.Frozen)
	if storage.Status == "enabled" { // Zed keeps the last reason.
		assert.NotContains(t, storage.Reason, "berth: ")
		storage.Reason = ""
	}
	return []string{l.service(t, host.Name).Reason, storage.Reason}
}

func (l lab) service(t *testing.T, host string) service {
	var answer struct{ Services []service }
	l.nova.Must(t, http.MethodGet, "/os-services?binary=nova-compute&host="+host, nil, &answer)
	return append(answer.Services, service{})[0]
}

// boot begins a server on one host, with a volume on another or the same.
func (l lab) boot(t *testing.T, host, data cloudtest.Host, sizeGB int) (server, volume string) {
	volume = l.NewVolume(t, l.Admin, data, object{"size": sizeGB})
	return l.Boot(host.Name).With("host", host.Name).With("networks", "none").With("block_device_mapping_v2", []object{
		{"uuid": l.Image, "source_type": "image", "destination_type": "local", "boot_index": 0},
		{"uuid": volume, "source_type": "volume", "destination_type": "volume", "boot_index": -1},
	}).Create(t, l.nova), volume
}

func (l lab) poolOf(t *testing.T, volume string) string {
	return l.AwaitVolume(t, volume, func(cloudtest.Volume) bool { return true }).Pool
}

// assertOneAttachment holds Nova and Cinder to the same one. While they differ,
// deleting the server leaves its volume in use for good.
func (l lab) assertOneAttachment(t *testing.T, server, volume string) {
	t.Helper()
	type attachment struct {
		ID string `json:"attachment_id"`
	}
	var nova struct{ VolumeAttachment attachment }
	cloudtest.Microversion(l.nova, "2.89").Must(t, http.MethodGet, "/servers/"+server+"/os-volume_attachments/"+volume, nil, &nova)
	var cinder struct {
		Volume struct{ Attachments []attachment }
	}
	l.Admin.Cinder.Must(t, http.MethodGet, "/volumes/"+volume, nil, &cinder)
	assert.Equal(t, []attachment{nova.VolumeAttachment}, cinder.Volume.Attachments)
}

func TestMaintainRestartsEveryNodeThoughBerthIsKilled(t *testing.T) {
	cloudtest.NeedLab(t, "its nodes keep their guests across a restart")
	l := openLab(t)
	var hosts, servers, volumes []string
	for _, host := range l.Hosts {
		server, volume := l.boot(t, host, host, 1)
		hosts, servers, volumes = append(hosts, host.Name), append(servers, server), append(volumes, volume)
	}
	hook := rollouttest.NewHook(t, fmt.Sprintf(`export LAB_DIR='%s'; lab='%s'
"$lab" down "nova-compute-$BERTH_HOST"
"$lab" start "nova-compute-$BERTH_HOST"`, l.dir, l.script))
	l.AwaitServers(t, "")
	berth, v1 := l.berth(t, hook.Path)

	stopped := rollouttest.Start(t, v1, object{"action": "maintain", "hosts": hosts[:1], "approved": true}).AwaitEnd(t, rollout.Failed)
	assert.Contains(t, stopped.Hosts[0].Error, "has the only copy of volume "+volumes[0])
	assert.Equal(t, "enabled", l.service(t, hosts[0]).Status)

	r := rollouttest.Start(t, v1, object{"action": "maintain", "hosts": hosts, "budget": 2, "sole_copy": "accept-outage", "approved": true})
	last := hosts[len(hosts)-1]
	r.Await(t, "both first hooks have finished, and a server is moving", func(s rollout.Status) bool {
		return len(hook.Log(t, 0)) >= 4 && slices.ContainsFunc(s.Hosts, func(h rollout.HostStatus) bool {
			return slices.ContainsFunc(h.Moves, func(m rollout.Move) bool { return m.Pending })
		}) && !slices.ContainsFunc(s.Hosts, func(h rollout.HostStatus) bool { return h.Step == rollout.Posting })
	})
	berth.Kill(t)
	berth.Start(t)
	status := r.AwaitEnd(t, rollout.Succeeded)

	var once []string
	for i, host := range hosts {
		once = append(once, "start "+host, "end "+host)
		assert.Equal(t, host, l.AwaitActive(t, servers[i]).Host, "%+v", status)
		assert.Equal(t, l.Hosts[i].Pool, l.poolOf(t, volumes[i]))
		assert.Equal(t, "enabled", l.service(t, host).Status)
		assert.NotEmpty(t, rollouttest.Host(status, host).Moves)
	}
	assert.ElementsMatch(t, once, hook.Log(t, 0))
	assert.NotEmpty(t, rollouttest.Host(status, last).Hooks[0].ProviderID)
}

func TestRepairMovesWhicheverCopiesLess(t *testing.T) {
	l := openLab(t)
	a, b := l.Hosts[0], l.Hosts[1]
	light, small := l.boot(t, a, b, 1)
	heavy, large := l.boot(t, b, a, 50)
	l.AwaitServers(t, "")
	l.nova.Must(t, http.MethodPost, "/servers/"+heavy+"/action", object{"os-stop": nil}, nil)
	require.Equal(t, "SHUTOFF", l.AwaitServer(t, heavy).Status)
	_, v1 := l.berth(t, "true")

	document := object{"action": "repair", "servers": []string{light, heavy}, "budget": 2, "approved": true}
	var plan rollout.Plan
	v1.Must(t, http.MethodPost, "/rollouts/plan", document, &plan)
	require.Len(t, plan.Waves, 1)
	assert.Len(t, plan.Waves[0].Moves, 2)
	assert.Less(t, plan.CopyGB, 5.0)
	assert.Equal(t, b.Pool, l.poolOf(t, small), "a plan changes nothing")

	rollouttest.Start(t, v1, document).AwaitEnd(t, rollout.Succeeded)
	l.assertOneAttachment(t, light, small)
	assert.Equal(t, []string{a.Name, a.Pool}, []string{l.AwaitActive(t, light).Host, l.poolOf(t, small)})
	moved := l.AwaitServer(t, heavy)
	assert.Equal(t, []string{a.Name, "SHUTOFF", a.Pool}, []string{moved.Host, moved.Status, l.poolOf(t, large)})
}

func TestMaintainMigratesAnOnlyCopy(t *testing.T) {
	l := openLab(t)
	host := l.Hosts[0]
	server, volume := l.boot(t, host, host, 1)
	l.AwaitServers(t, "")
	_, v1 := l.berth(t, "true")
	rollouttest.Start(t, v1, object{"action": "maintain", "hosts": []string{host.Name}, "sole_copy": "migrate", "approved": true}).
		AwaitEnd(t, rollout.Succeeded)
	l.assertOneAttachment(t, server, volume)
	now := l.AwaitActive(t, server).Host
	assert.NotEqual(t, host.Name, now)
	assert.Contains(t, l.poolOf(t, volume), now+"@")
}

func TestAddBringsANewNodeIntoService(t *testing.T) {
	cloudtest.NeedLab(t, "the test starts a nova-compute")
	l := openLab(t)
	node := l.Name("node")
	called, installed := make(chan struct{}), make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(called)
		select {
		case <-installed:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(webhook.Close)
	berth, v1 := l.berth(t, webhook.URL)
	r := rollouttest.Start(t, v1, object{"action": "add", "hosts": []string{node}, "approved": true})
	r.AwaitEvent(t, node, "running the add hook")
	<-called
	l.install(t, node)
	close(installed)

	status := r.AwaitEnd(t, rollout.Succeeded)
	var providers []struct{ UUID string }
	l.Admin.Placement.Call(t, http.MethodGet, "/resource_providers?name="+node, nil).DecodeKey(t, "resource_providers", &providers)
	require.Len(t, providers, 1)
	assert.Equal(t, providers[0].UUID, status.Hosts[0].Hooks[0].ProviderID)
	assert.Equal(t, "enabled", l.service(t, node).Status)

	var others []string
	for _, host := range l.Hosts {
		others = append(others, host.Name)
	}
	var decision struct{ Placements []cloudtest.Claim }
	berth.V1(l.Admin).Must(t, http.MethodPost, "/schedule", object{"flavor": object{"vcpus": 1, "memory_mb": 512}, "ignore_hosts": others, "dry_run": true}, &decision)
	assert.Equal(t, node, decision.Placements[0].Host)
}

// install is the hook's work: it starts one more nova-compute, maps it to the
// cell, and leaves it disabled, as with enable_new_services off.
func (l lab) install(t *testing.T, node string) {
	conf := cloudtest.WriteConf(t, "[DEFAULT]\nhost = "+node+"\nstate_path = "+t.TempDir()+"\n")
	compute := exec.Command(filepath.Join(l.dir, "bin", "nova-compute"), "--config-file", conf)
	compute.Env = berthtest.Environ("no_proxy=*")
	require.NoError(t, compute.Start())
	discover := func() {
		out, err := exec.Command(filepath.Join(l.dir, "bin", "nova-manage"), "cell_v2", "discover_hosts", "--by-service").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	mapped := false
	t.Cleanup(func() {
		assert.NoError(t, compute.Process.Kill())
		_ = compute.Wait() // It was killed.
		if id := l.service(t, node).ID; id != "" {
			if !mapped {
				discover()
			}
			l.nova.Must(t, http.MethodDelete, "/os-services/"+id, nil, nil)
		}
	})
	berthtest.Eventually(t, "the node has registered", func() error {
		var answer struct {
			Providers []struct{} `json:"resource_providers"`
		}
		if l.Admin.Placement.Must(t, http.MethodGet, "/resource_providers?name="+node, nil, &answer); len(answer.Providers) == 0 {
			return fmt.Errorf("%s has no provider", node)
		}
		return nil
	})
	discover()
	mapped = true
	l.nova.Must(t, http.MethodPut, "/os-services/"+l.service(t, node).ID, object{"status": "disabled"}, nil)
}
