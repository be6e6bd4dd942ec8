//go:build parity

package nova

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/parity"
)

func TestABootOnAnInventoryTakesTheFieldsThatNovaTakes(t *testing.T) {
	var known map[string][]string
	parity.Ask(t, nil, &known, "fields.py")
	require.Len(t, known, 5)
	one := object{"total": 1}
	hosts := []object{{"name": "a", "vcpus": one, "memory_mb": one, "disk_gb": one}}
	client := parity.Serve(t, object{"hosts": hosts}).Client().With("OpenStack-API-Version", "compute latest")

	// valid has a value for each field that Berth reads, where null will not do.
	valid := object{
		"name": "web", "flavorRef": "none", "availability_zone": "nova", "min_count": 1, "max_count": 1,
		"networks": []any{}, "personality": []any{}, "security_groups": []any{}, "source_type": "blank",
		"block_device_mapping": []any{}, "block_device_mapping_v2": []any{},
	}
	post := func(list, field string) string {
		server := object{"name": "web", "flavorRef": "none"}
		switch list {
		case "server":
			server[field] = valid[field]
		case "block_device_mapping_v2":
			server[list] = []object{{"source_type": "blank", field: valid[field]}}
		default:
			server[list] = []object{{field: valid[field]}}
		}
		return client.Call(t, http.MethodPost, "/v2.1/servers", object{"server": server}).String()
	}
	for list, fields := range known {
		for _, field := range fields {
			assert.Contains(t, post(list, field), "Flavor none could not be found", "%s in %s", field, list)
			assert.Contains(t, post(list, field+"_"), "is not a field that Nova knows", "%s_ in %s", field, list)
		}
	}
}
