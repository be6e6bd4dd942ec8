//go:build parity

package cinder

import (
	"fmt"
	"math/rand/v2"
)

type object = map[string]any

type cloud struct {
	Inventory object   `json:"inventory"`
	Volumes   []object `json:"volumes"`
}

var extraSpecs = []object{
	{},
	{"provisioning:type": "thick"},
	{"provisioning:type": "thin"},
	{"volume_backend_name": "ssd"},
	{"thin_provisioning_support": "<is> True", "provisioning:type": "thick"},
	{"capabilities:iops": ">= 500", "driver:ignored": "yes"},
	{"volume_backend_name": "<or> hdd <or> nvme"},
	{"RESKEY:availability_zones": "east,north"},
	{"RESKEY:availability_zones": "Hall A, Hall B"},
	{"RESKEY:availability_zones": " Hall ,,east,"},
	{"RESKEY:availability_zones": ""},
	{"storage_protocol": "iscsi"},
	{"storage_protocol": "iSCSI"},
	{"storage_protocol": "ISCSI"},
	{"storage_protocol": "s!= iSCSI"},
	{"storage_protocol": "<in> nvme"},
	{"capabilities:storage_protocol": "<or> NVMeOF <or> iSER"},
	{"compression": "<is> True"},
	{"compression": "<is> False"},
	{"compression": "True"},
	{"tiers": "<in> gold"},
	{"tiers": "<all-in> gold"},
	{"tiers": "s!= gold"},
	{"capabilities:tiers:gold": "<is> True"},
}

type dice struct {
	*rand.Rand
	// driverForms adds the forms that only a driver's report may have, and no inventory file.
	driverForms bool
}

func (d dice) pick(choices ...any) any { return choices[d.IntN(len(choices))] }

// amount is small, so that volumes often fit exactly or miss by a little.
func (d dice) amount(below int) float64 {
	return float64(d.IntN(below)) + d.pick(0.0, 0.0, 0.5, 0.99, 0.995, 0.996, 0.004, 0.005).(float64)
}

func (d dice) cloud(hostCount, volumeCount int) cloud {
	var hosts, pools, types, volumes []object
	one := object{"total": 1}
	for h := range hostCount {
		hosts = append(hosts, object{"name": fmt.Sprint("h", h), "vcpus": one, "memory_mb": one, "disk_gb": one})
		for p := range d.IntN(4) {
			pools = append(pools, d.pool(fmt.Sprintf("h%d@lvm%d#p", h, p)))
		}
	}
	for i, specs := range extraSpecs {
		types = append(types, object{"name": fmt.Sprint("t", i), "extra_specs": specs})
	}
	for range volumeCount {
		size := 1 + d.IntN(d.pick(20, 60, 400).(int))
		volumes = append(volumes, object{"size_gb": size, "volume_type": types[d.IntN(len(types))]["name"]})
	}
	return cloud{object{"hosts": hosts, "pools": pools, "volume_types": types}, volumes}
}

func (d dice) pool(name string) object {
	total := d.amount(80)
	pool := object{
		"name": name, "total_capacity_gb": total, "free_capacity_gb": min(total, d.amount(80)),
		"reserved_percentage": d.pick(0, 0, 7, 29, 50, 100), "thin_provisioning_support": d.pick(true, false),
		"volume_backend_name": d.pick("ssd", "hdd", "nvme"),
		"availability_zone":   d.pick("east", "north", "Hall", "Hall A", "Hall B"),
		"storage_protocol":    d.pick("iSCSI", "iscsi", "iSER", "NVMe-oF", "NVMeOF", "nvmeof", "NVMe-TCP"),
		"extra_capabilities": object{
			"iops":        d.pick(100, 500, 9000, "700", []any{1, 600}),
			"compression": d.pick(true, false, "True", "no", 1, 0, nil, []any{true, false}, object{}),
			"tiers":       d.pick("gold", "silver gold", []any{"gold"}, []any{}, object{"gold": true}, object{"iron": true}),
		},
	}
	pool[d.pick("provisioned_capacity_gb", "allocated_capacity_gb").(string)] = d.amount(d.pick(1, 30, 120).(int))
	ratio := d.pick(nil, "auto", "2.5", 0.5, 1, 1.1, 3, 20)
	if ratio != nil {
		pool["max_over_subscription_ratio"] = ratio
	}
	if d.driverForms {
		pool["thin_provisioning_support"] = d.pick(true, false, "True", "False", "", 1, 0, nil, []any{true, false}, []any{})
		if ratio == nil {
			pool["max_over_subscription_ratio"] = d.pick(nil, 0, "0", "", " 4 ")
		}
		if pool["reserved_percentage"] == 7 {
			pool["reserved_percentage"] = "7"
		}
	}
	switch d.IntN(16) {
	case 0:
		pool["total_capacity_gb"] = d.pick("infinite", "unknown")
	case 1:
		pool["free_capacity_gb"] = d.pick("infinite", "unknown")
	case 2:
		if ratio != "auto" { // Cinder cannot work a ratio out from null.
			pool["free_capacity_gb"] = nil
		}
	}
	if pool["reserved_percentage"] == 100 { // Cinder divides by zero for a thin pool that is all reserve.
		pool["thin_provisioning_support"] = false
	}
	return pool
}
