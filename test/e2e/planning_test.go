package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/test/berthtest"
)

// halfFull has room to lose one host, and not two.
const halfFull = `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 4096, used: 2048}, disk_gb: {total: 99}, instances: [web]}
  - {name: b, vcpus: {total: 8, used: 1}, memory_mb: {total: 4096, used: 2048}, disk_gb: {total: 99}, instances: [db]}
  - {name: c, vcpus: {total: 8, used: 1}, memory_mb: {total: 5120, used: 2048}, disk_gb: {total: 99}, instances: [mail]}
servers: [{id: web, flavor: small}, {id: db, flavor: small}, {id: mail, flavor: small}]
flavors: [{name: small, vcpus: 1, memory_mb: 2048}]
pools: [{name: a@lvm, total_capacity_gb: 50, free_capacity_gb: 50}]
volumes: [{id: tables, host: b@lvm, size_gb: 5, project_id: shop, attached_to: [db]}]
`

func TestHeadroomGivesNoPlainYesForServersItCannotJudge(t *testing.T) {
	file := writeFile(t, "cloud.yaml", strings.Replace(halfFull, "{id: web, flavor: small}, ", "", 1))
	said := berth(t, 0, "headroom", "--lose", "a", "--inventory", file).stdout
	assert.Contains(t, said, "The cloud survives that loss: yes, as far as Berth can tell.")
	assert.Contains(t, said, "1 server(s) are left out")
}

func TestCapacityAndHeadroomOfflineAndServed(t *testing.T) {
	file := writeFile(t, "cloud.yaml", halfFull)
	server := berthtest.NewServer(t, "--inventory", file)
	server.Start(t)
	request := writeFile(t, "boot.json", `{"flavor": {"vcpus": 1, "memory_mb": 3000}, "num_instances": 5}`)
	volumePair := writeFile(t, "pair.json", `{"volumes": [{"size_gb": 1}, {"size_gb": 2}]}`)
	for _, c := range []struct {
		status      int
		args, wants string
	}{
		{0, "capacity", "Stranded: 90 vCPUs, 1024 MB of memory"},
		{0, "capacity --flavor small", "Instances that fit: 3. What runs out first: memory."},
		{0, "capacity --flavor small --zone z", "no host passes AvailabilityZoneFilter"},
		{0, "capacity --volume-gb 20", "Volumes that fit: 2. What runs out first: pool space."},
		{0, "capacity --volume-gb 20 --flavor small", "Instances that fit: "},
		{0, "capacity --request " + volumePair, "Sets of these volumes that fit: "},
		{0, "capacity -o json --request " + request, `"fits": 1,`},
		{2, "capacity --flavor huge", `request.flavor: there is no flavor "huge"`},
		{2, "capacity --volume-type fast", "request.volumes[0].size_gb"},
		{2, "capacity --zone a", "--zone needs --flavor"},
		{0, "headroom", "Cases that fail: 1 of 3."},
		{0, "headroom --lose a", "The cloud survives that loss: yes."},
		{0, "headroom --lose a,b", "(stranded)  no valid host: RamFilter"},
		{0, "headroom --lose-any zone -o json", `"survives": false`},
		{2, "headroom --lose d", `lose[0]: there is no host "d"`},
		{2, "headroom --lose-any rack", `no host has "rack"`},
	} {
		offline := berth(t, c.status, append(strings.Fields(c.args), "--inventory", file)...)
		served := berth(t, c.status, append(strings.Fields(c.args), "--url", server.URL())...)
		assert.Equal(t, offline.stdout, served.stdout, c.args)
		assert.Contains(t, offline.stdout+offline.stderr, c.wants, c.args)
		assert.Contains(t, served.stdout+served.stderr, c.wants, c.args)
	}

	plan := server.Client().Call(t, http.MethodPost, "/v1/rollouts/plan", `{"action": "maintain", "hosts": ["a"], "budget": 1}`)
	assert.Contains(t, string(plan.Body), "it uses up the failure headroom: with a out of service, losing host c would strand 1 more")

	awaitGauges := func(lines ...string) {
		berthtest.Eventually(t, "the gauges are current", func() error {
			scraped := string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body)
			for _, line := range lines {
				if !strings.Contains(scraped, line+"\n") {
					return fmt.Errorf("no %s", line)
				}
			}
			return nil
		})
	}
	awaitGauges(`berth_capacity_instances{flavor="small",zone="nova"} 3`, `berth_capacity_stranded{resource="memory_mb"} 1024`,
		"berth_headroom_stranded_servers 0", "berth_headroom_lost_volumes 1", "berth_headroom_failing_domains 1")
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "small"}, "num_instances": 3}`, nil)
	awaitGauges(`berth_capacity_instances{flavor="small",zone="nova"} 0`, "berth_headroom_stranded_servers 2")
}
