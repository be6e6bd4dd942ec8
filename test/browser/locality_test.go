//go:build browser

package browser

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// vm1 can go to its volume. That of vm2 is on a disabled host, and its own host has no pool.
const strayCloud = `
hosts:
  - {name: a, vcpus: {total: 8, used: 2}, memory_mb: {total: 8192, used: 1024}, disk_gb: {total: 100}, instances: [vm1, vm2]}
  - {name: b, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
  - {name: c, enabled: false, vcpus: {total: 8}, memory_mb: {total: 8192}, disk_gb: {total: 100}}
servers:
  - {id: vm1, vcpus: 1, memory_mb: 512}
  - {id: vm2, vcpus: 1, memory_mb: 512}
pools:
  - {name: "b@lvm#p", total_capacity_gb: 100, free_capacity_gb: 50}
  - {name: "c@lvm#p", total_capacity_gb: 100, free_capacity_gb: 50}
volumes:
  - {id: 7c9e6679-7425-40de-944b-e07fc1f90ae7, host: "b@lvm#p", size_gb: 5, attached_to: [vm1]}
  - {id: 6f0e2289-23a5-4f88-af02-090bbfdefc15, host: "c@lvm#p", size_gb: 5, attached_to: [vm2]}
`

func TestLocalityOffersTheRepair(t *testing.T) {
	p := open(t, serving(t, []byte(strayCloud)), "locality")
	p.sees(".stats", "Servers away 2")
	p.follow("Plan a repair")
	p.sees("[aria-label=Repair]", "1 server can be repaired")
	p.reload()
	p.sees("[aria-label=Repair]", "vm1 the server a b 0.5 GB", "Cannot be repaired", "vm2 on ", "disabled")
	p.screenshot("repair")
	assert.JSONEq(t, `{"rollouts": []}`, string(p.berth.Client().Call(t, http.MethodGet, "/v1/rollouts", nil).Body), "a link only plans")

	p.follow("Start the repair")
	p.sees("[aria-label='Chosen rollout']", "Repair 2 servers", "vm1 Succeeded", "vm2 Failed", "disabled", "vm1 the server a b")
	p.screenshot("repair-rollout")
	p.follow("Locality")
	p.sees(".stats", "Servers away 1")
	p.follow("Plan a repair")
	p.sees("[aria-label=Repair]", "No server can be repaired now", "vm2")
	p.lacks("[aria-label=Repair]", "Start the repair")
}
