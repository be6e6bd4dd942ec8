//go:build browser

package browser

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const plannedCloud = `
hosts:
  - {name: a, vcpus: {total: 8, used: 1}, memory_mb: {total: 4096, used: 2048}, disk_gb: {total: 99}, instances: [web]}
  - {name: b, vcpus: {total: 8, used: 1}, memory_mb: {total: 4096, used: 2048}, disk_gb: {total: 99}, instances: [db]}
  - {name: c, vcpus: {total: 8}, memory_mb: {total: 1024}, disk_gb: {total: 99}}
aggregates: [{name: r, hosts: [a, b], metadata: {rack: "<b>r1</b>"}}]
servers: [{id: web, name: shop, flavor: small}, {id: db, flavor: small}]
flavors: [{name: small, vcpus: 1, memory_mb: 2048}]
pools: [{name: a@lvm, total_capacity_gb: 50, free_capacity_gb: 50}]
volumes: [{id: tables, host: b@lvm, size_gb: 5, attached_to: [db]}]
`

func TestCapacityView(t *testing.T) {
	p := open(t, serving(t, []byte(plannedCloud)), "capacity")
	p.sees("section", "small", "memory", "Stranded 92 vCPUs, 1 GB RAM", "50 GB of room")
	p.screenshot("capacity")
	p.follow("small")
	p.sees("section", "Room for 2 more", "a needs 2048 MB")
	p.back()
	p.sees("section", "Most stranded room")

	p.tabTo("[name=of]")
	p.press("L")
	p.sees("section", "The form has changed")
	p.tabTo("[name=size_gb]")
	p.press("20", enter)
	p.sees("section", "Room for 2 more", "pool space")
	p.reload()
	p.sees("section", "Room for 2 more", "pool space")

	p.visit("capacity?of=request&flavor=huge")
	p.sees("[role=alert]", `there is no flavor "huge"`)
	p.narrow()
	p.visit("capacity?of=request&memory_mb=1024&new_gb=40")
	p.sees("section", "Room for 5 more", "With local volumes 1")
	p.assertFits()
	p.visit("capacity")
	p.sees("section", "Most stranded room")
	p.assertFits()
}

func TestHeadroomView(t *testing.T) {
	p := open(t, serving(t, []byte(plannedCloud)), "headroom")
	p.sees("section", "1 of 3 cases would do harm", "If b were lost", "tables 5 GB")
	p.screenshot("headroom")
	p.tabTo("a[href$='case=a']")
	p.press(enter)
	p.sees("[aria-label='Chosen case']", "If a were lost", "shop a b")
	p.back()
	p.sees("[aria-label='Chosen case']", "If b were lost")

	p.tabTo("[name=lose]")
	p.press("a, b", enter)
	p.sees("section", "2 servers stranded, 1 volume lost", "RamFilter removed the last host")
	assert.Contains(t, p.address(), "lose=a")
	p.visit("headroom?lose=d")
	p.sees("[role=alert]", `there is no host "d"`)

	p.narrow()
	p.visit("headroom?any=rack")
	p.sees("section", "If <b>r1</b> were lost", `1 host(s) have no "rack"`)
	p.assertFits()
}
