package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/config/oslo"
	"github.com/berth/berth/internal/openstack"
)

// checkVolumeHosts looks at any one volume, since Cinder's policy is the same for all.
func (d Doctor) checkVolumeHosts(ctx context.Context, r *Report) {
	const name = "Cinder policy"
	query := d.Session.Cinder("volumes", "detail").With("all_tenants", "1").With("limit", "1")
	volumes, err := openstack.Get[[]map[string]json.RawMessage](ctx, query, "volumes")
	switch {
	case err != nil:
		r.note(name, Failed, "%v", err)
	case len(volumes) == 0:
		r.note(name, Untested, "there is no volume to look at")
	case volumes[0]["os-vol-host-attr:host"] == nil:
		r.note(name, Failed, "allow Berth's account volume_extension:volume_host_attribute")
	case volumes[0]["os-vol-tenant-attr:tenant_id"] == nil:
		r.note(name, Failed, "allow Berth's account volume_extension:volume_tenant_attribute")
	default:
		r.note(name, OK, "Berth can see a volume's host and owner")
	}
}

func (r *Report) checkJSONFilter(files []string) {
	const name = "Cinder JsonFilter"
	var filters []string
	for _, text := range files {
		entries, err := oslo.Parse(text)
		if err != nil {
			r.note(name, Failed, "Cinder's configuration: %v", err)
			return
		}
		for _, entry := range entries {
			if entry.Section == oslo.DefaultSection && entry.Key == "scheduler_default_filters" {
				filters = strings.Fields(strings.ReplaceAll(entry.Value, ",", " "))
			}
		}
	}
	switch {
	case len(files) == 0:
		r.note(name, Untested, "Cinder's API does not tell; give --cinder-conf")
	case slices.Contains(filters, "JsonFilter"):
		r.note(name, OK, "scheduler_default_filters has it")
	default:
		r.note(name, Failed,
			"add it to scheduler_default_filters, as in etc/cinder/berth.conf, "+
				"or new volumes will not go to their server's host")
	}
}
