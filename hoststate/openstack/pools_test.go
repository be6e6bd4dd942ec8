package openstack

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/hoststate"
)

func TestCapacitiesThatAreNotNumbersStayApart(t *testing.T) {
	for reported, want := range map[any]hoststate.Capacity{
		0.0:        hoststate.GB(0),
		"12.5":     hoststate.GB(12.5),
		"infinite": {Kind: hoststate.CapacityInfinite},
		"unknown":  {Kind: hoststate.CapacityUnknown},
		nil:        {},
		"NaN":      {},
		"plenty":   {},
		true:       {},
	} {
		assert.Equal(t, want, storagePool{Capabilities: capabilities{"free_capacity_gb": reported}}.model("").Free,
			"%v", reported)
	}
}

func TestAPoolFollowsItsCapabilities(t *testing.T) {
	reported := capabilities{
		"total_capacity_gb": 100.0, "free_capacity_gb": 91.0, "allocated_capacity_gb": 30.0, "reserved_percentage": 5.0,
		"thin_provisioning_support": true, "max_over_subscription_ratio": "auto",
		"storage_protocol": []any{"iSCSI", "iscsi"},
		"location_info":    "LVMVolumeDriver:h0:vg:thin:0", "timestamp": "2024-05-06T07:08:09.500000",
		"backend_state": "down",
	}
	assert.Equal(t, hoststate.Pool{
		Name: "h0@lvm#vg", Total: hoststate.GB(100), Free: hoststate.GB(91), ProvisionedGB: 30, ReservedPercent: 5,
		Thin: true, OverSubscription: 4, Closed: "its backend is down", Zone: "east", Protocol: "iSCSI",
		LocationInfo: "LVMVolumeDriver:h0:vg:thin:0", Capabilities: reported,
		ReportedAt: time.Date(2024, 5, 6, 7, 8, 9, 5e8, time.UTC),
	}, storagePool{Name: "h0@lvm#vg", Capabilities: reported}.model("east"))

	for ratio, want := range map[any]float64{"1.5": 1.5, " 3 ": 3, 2.0: 2, nil: 20, 0.0: 20, "": 20, "0": 0} {
		reported["max_over_subscription_ratio"] = ratio
		assert.Equal(t, want, storagePool{Capabilities: reported}.model("").OverSubscription)
	}
}

func TestThinProvisioningIsReadAsCinderReadsIt(t *testing.T) {
	for want, forms := range map[bool][]any{
		true:  {true, "True", "False", 1.0, []any{true, false}},
		false: {false, nil, "", 0.0, []any{}},
	} {
		for _, form := range forms {
			pool := storagePool{Capabilities: capabilities{"thin_provisioning_support": form}}.model("")
			assert.Equal(t, want, pool.Thin, "%#v", form)
		}
	}
}
