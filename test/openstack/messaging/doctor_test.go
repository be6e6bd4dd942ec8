//go:build openstack

package messaging

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

func TestDoctorChecksBrokerDatabasesAndPlacement(t *testing.T) {
	r := newRig(t, "")
	doctor := func(status int, cloud, settings string) string {
		cmd := exec.Command(berthtest.Binary(t), "doctor", "--os-cloud", cloud,
			"--config", novaConf(), "--config", cloudtest.WriteConf(t, settings))
		cmd.Env = berthtest.Environ("OS_CLIENT_CONFIG_FILE=" + cloudtest.CloudsYAML())
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, status, cmd.ProcessState.ExitCode(), "%s", out)
		assert.NotContains(t, string(out), "hunter2")
		return string(out)
	}
	expect := func(out string, lines ...string) {
		for _, line := range lines {
			assert.Regexp(t, "(?m)^"+line, out)
		}
	}
	const serve, shadow = "[nova_rpc]\nmode = serve\n", "[nova_rpc]\nmode = shadow\n"
	const delegated = "[filter_scheduler]\ndelegated_filters = AcmeFilter\n"

	expect(doctor(0, cloudtest.ServiceCloud(), serve+"[filter_scheduler]\nextra_filters = VolumeAffinityFilter"),
		"filters +ok", "broker +ok +logged in at "+r.broker.Host, "queue +ok", "allocations +ok",
		"consumers +warning +Berth: 0, others: [1-9].*stop nova-scheduler", "database +ok .*cell2.*compute nodes: [1-9]")
	expect(doctor(2, cloudtest.ServiceCloud(), serve+delegated), "berth: .*delegated_filters: AcmeFilter")
	expect(doctor(1, cloudtest.Setting("MEMBER_CLOUD", "alice"), serve+"[oslo_messaging_rabbit]\nrabbit_quorum_queue = true"),
		"queue +failed .*inequivalent arg",
		"allocations +failed .*allocations:update, placement:allocations:manage, placement:allocations:delete")
	database := r.proxy(nil)
	database.shut.Store(true)
	expect(doctor(1, cloudtest.ServiceCloud(), shadow+"api_database = mysql://nobody:hunter2@"+database.address+"/api\n"+delegated+
		"[DEFAULT]\ntransport_url = rabbit://nobody:hunter2@"+r.broker.Host),
		"filters +warning .*serve cannot start.*AcmeFilter", "broker +failed .*username or password", "database +failed .*API database")
}
