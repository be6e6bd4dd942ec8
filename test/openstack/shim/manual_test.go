//go:build openstack

package shim

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// manual is a rig that is set up as docs/nova-shim.md says: Berth reads the files that Nova runs on.
type manual struct {
	*rig
	novaConf []string
	strict   string
}

func TestFollowingTheManual(t *testing.T) {
	cloudtest.NeedLab(t, "it gives Berth Nova's own nova.conf")
	env := cloudtest.New(t)
	t.Cleanup(func() { cloudtest.Control(t, "shim", "off") })
	m := &manual{
		rig: &rig{Env: env, berth: env.NewBerth(t, nil), volumes: env.NewVolumes(t, env.Member)},
		novaConf: []string{
			"--config", filepath.Join(filepath.Dir(cloudtest.CloudsYAML()), "nova.conf"),
			"--config", filepath.Join(berthtest.Root(t), "etc", "nova-shim", "nova.conf"),
		},
		strict: env.NewFlavor(t, "strict", 256, object{"berth:data_locality": "strict-local"}),
	}
	m.novaConf = append(m.novaConf, "--config", cloudtest.WriteConf(t, "[berth]\nurl = "+m.berth.URL()),
		"--config", filepath.Join(berthtest.Root(t), "etc", "berth.yaml"))
	m.berth.Args = append(m.berth.Args, m.novaConf...)
	m.berth.Start(t)
	m.useShim(t, "")

	t.Run("doctor", m.doctor)
	t.Run("explain", m.explainsRefusals)
	t.Run("a remote attach", m.remoteAttach)
	t.Run("a resize", m.resize)
	t.Run("a host that is down", m.hostDown)
}

func (m *manual) run(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), berthtest.Binary(t), append(args, "--os-cloud", cloudtest.ServiceCloud())...)
	cmd.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML())
	out, err := cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %v\n%s", args, err, out)
	t.Logf("berth %s:\n%s", args[0], out)
	return string(out)
}

func (m *manual) explain(t *testing.T, of string) string {
	t.Helper()
	return m.run(t, 0, "explain", of, "--url", m.berth.URL())
}

func (m *manual) doctor(t *testing.T) {
	doctor := func(status int, more string) string {
		args := append(append([]string{"doctor"}, m.novaConf...), "--config", cloudtest.WriteConf(t, more))
		return m.run(t, status, args...)
	}
	assert.Regexp(t, `(?s)access +ok.*volume hints +ok.*resize +ok.*shim +ok.*catalog +ok +no compute endpoint`,
		doctor(0, "[DEFAULT]"))
	assert.Regexp(t, `shim +failed +\[berth\] token: Berth does not accept`, doctor(1, "[berth]\ntoken = wrong"))
	assert.Contains(t, string(m.berth.Client().Call(t, http.MethodGet, "/metrics", nil).Body),
		`berth_http_requests_total{route="/v1/nova/select",status="401"} 1`, "BerthShimNotAdmitted watches this")
	assert.Regexp(t, `shim +failed +the credentials of \[placement\]`, doctor(1, "[placement]\npassword = wrong"))
	assert.Regexp(t, `(?s)access +warning.*resize +warning.*catalog +warning +.*no boot reaches Berth`,
		m.run(t, 0, append([]string{"doctor"}, m.novaConf[:2]...)...))

	assert.Regexp(t, `catalog +failed .*set boot_api.nova_url`, doctor(1, "[boot_api]\nnova_url = "+m.berth.URL()))
	region := m.berth.Region(t)
	assert.Regexp(t, `catalog +ok +Berth is the compute endpoint of `+region, doctor(0, "[DEFAULT]"))
}

func (m *manual) explainsRefusals(t *testing.T) {
	// Placement has no candidate for this one, so Berth is never asked.
	huge := m.Boot("too (big)").With("flavorRef", m.NewFlavor(t, "vast", 1<<20))
	require.Equal(t, "ERROR", m.AwaitServer(t, m.bare(t, huge, m.Member.Nova)).Status)
	told := m.explain(t, m.Name("too (big)"))
	assert.Regexp(t, `(?s)Status: +ERROR.*No valid host.*no record.*Judged now.*Outcome: +no_valid_host`, told)
	for _, host := range m.Hosts {
		assert.Regexp(t, host.Name+` +- +RamFilter +\w`, told)
	}

	twoFit := m.NewFlavor(t, "two-fit", m.FreeMemoryMB(t, m.Hosts[0])*2/5)
	m.bare(t, m.Boot("batch").With("flavorRef", twoFit).With("min_count", 3).Beside(m.volumes[0]), m.Member.Nova)
	servers := m.AwaitServers(t, "batch")
	require.Len(t, servers, 3)
	for _, server := range servers {
		assert.Regexp(t, `Outcome: +(failed|no_valid_host)\nWhy: .*RamFilter`, m.explain(t, server.Name))
	}
	m.berth.AwaitNoClaims(t)

	// Here Nova's own filter refuses the last server, and Berth has placed all that it heard of.
	apart := m.Boot("apart").With("min_count", len(m.Hosts)+1).Hint("group", m.NewGroup(t, m.Member, "anti-affinity"))
	m.bare(t, apart, m.Member.Nova)
	assert.Regexp(t, `Outcome: +failed\nWhy: +Berth chose a host, but Nova then failed`,
		m.explain(t, m.AwaitServers(t, "apart")[0].ID))
	m.berth.AwaitNoClaims(t)

	early := m.Boot("early").With("flavorRef", uuid.NewString()).Post(t, m.berth.Nova(m.Member)).Expect(t,
		http.StatusBadRequest)
	assert.Regexp(t, `Why: +Flavor \S+ could not be found`, m.explain(t, early.Header.Get("X-Compute-Request-Id")))
}

// bootBeside is the manual's own example, a hinted boot that goes straight to Nova.
func (m *manual) bootBeside(t *testing.T, name, flavor string, at int) string {
	t.Helper()
	id := m.bare(t, m.Boot(name).With("flavorRef", flavor).Beside(m.volumes[at]), m.Member.Nova)
	require.Equal(t, m.Hosts[at].Name, m.AwaitActive(t, id).Host)
	return id
}

// attach returns Berth's warnings.
func (m *manual) attach(t *testing.T, server, volume string) []string {
	t.Helper()
	answer := m.berth.Nova(m.Member).Call(t, http.MethodPost, "/servers/"+server+"/os-volume_attachments",
		object{"volumeAttachment": object{"volumeId": volume}}).Expect(t, http.StatusOK)
	m.AwaitVolume(t, volume, func(v cloudtest.Volume) bool { return v.Status == "in-use" })
	return answer.Header.Values("X-Berth-Warning")
}

func (m *manual) remoteAttach(t *testing.T) {
	strict, plain := m.bootBeside(t, "strict", m.strict, 0), m.bootBeside(t, "plain", m.Flavor, 0)
	assert.Empty(t, m.attach(t, strict, m.volumes[0]))
	assert.Empty(t, m.attach(t, plain, m.NewVolume(t, m.Member, m.Hosts[1])))

	remote := m.NewVolume(t, m.Member, m.Hosts[1])
	warnings := m.attach(t, strict, remote)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "volume "+remote+" is strict-local")
	assert.NotContains(t, warnings[0], m.Hosts[1].Name, "a tenant learns no host's name")
	m.berth.AwaitLog(t, `level=WARN msg="volume `+remote+` is strict-local`)
	assert.Regexp(t, `Warning: +volume `+remote+` is strict-local.* on `+m.Hosts[1].Name, m.explain(t, strict))
}

func (m *manual) resize(t *testing.T) {
	home, bigger := m.Hosts[1].Name, m.NewFlavor(t, "bigger", 768, object{"berth:data_locality": "strict-local"})
	strict, hinted := m.bootBeside(t, "tied", m.strict, 1), m.bootBeside(t, "hinted", m.Flavor, 1)
	m.attach(t, strict, m.volumes[1])
	resize := object{"flavorRef": bigger}

	m.act(t, strict, "resize", resize, "ACTIVE")
	m.awaitFailedAction(t, strict)
	assert.EqualValues(t, "no_valid_host", m.decisionsOn(t, strict)[0].Outcome)
	assert.Regexp(t, `(?s)Failed action: +resize.*Why: [^\n]*allow_resize_to_same_host`, m.explain(t, strict))
	assert.NotEqual(t, home, m.act(t, hinted, "resize", resize, "VERIFY_RESIZE").Host)
	assert.Regexp(t, `Warning: the server leaves volume .*allow_resize_to_same_host`, m.explain(t, hinted))
	m.act(t, hinted, "revertResize", nil, "ACTIVE")

	cloudtest.Reconfigure(t, "[DEFAULT]\nallow_resize_to_same_host = true", "nova-api")
	for _, id := range []string{strict, hinted} {
		assert.Equal(t, home, m.act(t, id, "resize", resize, "VERIFY_RESIZE").Host)
		m.act(t, id, "confirmResize", nil, "ACTIVE")
	}
}

func (m *manual) hostDown(t *testing.T) {
	at := len(m.Hosts) - 1
	home, root := m.Hosts[at].Name, m.NewVolume(t, m.Member, m.Hosts[at], object{"imageRef": m.Image})
	fromImage := m.bootBeside(t, "from-image", m.Flavor, at)
	fromVolume := m.bare(t, m.Boot("from-volume").With("imageRef", "").With("block_device_mapping_v2", []object{
		{"source_type": "volume", "destination_type": "volume", "uuid": root, "boot_index": 0},
	}), m.Member.Nova)
	require.Equal(t, home, m.AwaitActive(t, fromVolume).Host)

	m.TakeDown(t, home)
	berthtest.Eventually(t, "Berth sees the host down", func() error {
		var host struct{ Up bool }
		if m.berth.V1(m.Admin).Must(t, http.MethodGet, "/fleet/host?name="+home, nil, &host); host.Up {
			return fmt.Errorf("it is up")
		}
		return nil
	})
	refused := m.AwaitServer(t, m.bare(t, m.Boot("refused").Beside(m.volumes[at]), m.Member.Nova))
	assert.Contains(t, refused.Fault.Message, "is on a host, which is down")
	assert.Contains(t, m.explain(t, refused.ID), "is on "+home+", which is down")

	for id, warning := range map[string]string{fromVolume: "volume " + root + " is only on ",
		fromImage: "root disk is on "} {
		answer := cloudtest.Microversion(m.berth.Nova(m.Admin), "2.56").
			Call(t, http.MethodPost, "/servers/"+id+"/action", object{"evacuate": object{}}).Expect(t, http.StatusOK)
		assert.Contains(t, answer.Header.Get("X-Berth-Warning"), warning+"a host, which is down")
		m.AwaitEvacuated(t, id, home)
		assert.Regexp(t, warning+home+", which is down", m.decisionsOn(t, id)[0].Warnings, "the shim warns too")
	}
}
