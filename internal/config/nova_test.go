package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNovaConfGivesTheBrokerAndDatabases(t *testing.T) {
	t.Setenv("BERTH_HOST", "a-hooks-host")
	c, warnings, err := Load(write(t, "nova.conf", `[DEFAULT]
host = controller
transport_url = rabbit://a:hunter$$2@one,b:hunter2@two/nova
report_interval = -1
amqp_durable_queues = true
rabbit_ha_queues = true
[oslo_messaging_notifications]
transport_url = rabbit://other
[cache]
host = other
[oslo_messaging_rabbit]
rabbit_use_ssl = true
rabbit_ha_queues = false
rabbit_login_method = PLAIN
rabbit_quorum_delivery_limit = -1
rabbit_quroum_max_memory_bytes = 8589934592
[api_database]
connection = mysql+pymysql://nova:hunter2@$host/nova_api
[pci]
alias = {"name": "a", "vendor_id": "1"}
alias = {"name": "b",
  "vendor_id": "2"}
[nova_rpc]
mode = serve
cell_databases = one:mysql://ro:hunter2@db:3306/one?charset=utf8, two:mysql://ro:hunter2@db/two
`), nil)
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, "controller", c.Host)
	assert.Equal(t, "rabbit://a:hunter$2@one,b:hunter2@two/nova", c.TransportURL)
	assert.Zero(t, c.ReportInterval)
	want := Default().Rabbit
	want.SSL, want.DurableQueues, want.LoginMethod = true, true, "plain"
	want.QuorumDeliveryLimit, want.QuorumMaxMemoryBytes = -1, 8<<30
	assert.Equal(t, want, c.Rabbit)
	assert.Equal(t, "mysql+pymysql://nova:hunter2@controller/nova_api", c.APIDatabase.Connection)
	assert.Equal(t, []string{`{"name": "a", "vendor_id": "1"}`, "{\"name\": \"b\",\n\"vendor_id\": \"2\"}"}, c.PCI.Alias)
	assert.Equal(t, map[string]string{
		"one": "mysql://ro:hunter2@db:3306/one?charset=utf8", "two": "mysql://ro:hunter2@db/two",
	}, c.NovaRPC.CellDatabases)
	assert.NotContains(t, c.String(), "hunter")
}

func TestAValueOnlyNovaCanReadMattersOnceTheModeIsOn(t *testing.T) {
	for _, text := range []string{
		"[DEFAULT]\ntransport_url = rabbit://a:b$hunter2@c\n",
		"[database]\nconnection = sqlite:///$state_path/hunter2\n",
		"[oslo_messaging_rabbit]\nrabbit_login_method = RABBIT-CR-DEMO\n",
	} {
		assert.Empty(t, warningsOf(t, write(t, "a.conf", text)...))
		_, _, err := Load(write(t, "a.conf", text, "b.yaml", "nova_rpc: {mode: shadow}"), nil)
		require.ErrorContains(t, err, "a.conf:2: ")
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Empty(t, warningsOf(t, write(t, "a.conf", "[DEFAULT]\ntransport_url = $unknown",
		"b.yaml", "{transport_url: 'rabbit://b', nova_rpc: {mode: serve}}")...), "a later file replaces it")
}

func TestHostIsTheMachinesNameInReferences(t *testing.T) {
	name, err := os.Hostname()
	require.NoError(t, err)
	c := mustLoad(t, "a.conf", "[DEFAULT]\ndefault_schedule_zone = $host")
	assert.Equal(t, name, c.DefaultScheduleZone)
	assert.Empty(t, c.Host)
	t.Setenv("BERTH_NOVA_HOST", "mine")
	assert.Equal(t, "mine", mustLoad(t, "a.conf", "[DEFAULT]\nhost = a").Host)
}

func TestNovaRPCInYAML(t *testing.T) {
	c := mustLoad(t, "a.yaml", "report_interval: 60\nnova_rpc:\n  mode: off\n  cell_databases: {one: 'mysql://a:b,c@d/e'}")
	assert.Equal(t, "off", c.NovaRPC.Mode)
	assert.Equal(t, map[string]string{"one": "mysql://a:b,c@d/e"}, c.NovaRPC.CellDatabases)
	assert.Equal(t, 150*time.Second, c.ServiceDownTime)
	for value, cause := range map[string]string{
		"mysql://a:hunter2@d/e": "item 1 must be key:value", "{'mysql://a:hunter2@d/e'}": "each value must be an address",
	} {
		_, _, err := Load(write(t, "a.yaml", "nova_rpc:\n  cell_databases: "+value), nil)
		require.ErrorContains(t, err, "a.yaml:2: nova_rpc.cell_databases: "+cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// Checking all the lines so far at each new one took minutes.
func TestManyAliasLinesLoad(t *testing.T) {
	const lines = 50_000
	assert.Len(t, mustLoad(t, "a.conf", "[pci]\n"+strings.Repeat("alias = {}\n", lines)).PCI.Alias, lines)
}
