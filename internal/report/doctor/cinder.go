package doctor

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/config/oslo"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/texts"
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

// checkPlugin says nothing unless Cinder lists its pools through the plug-in. It reports whether Cinder follows Berth.
func (r *Report) checkPlugin(pools []hoststate.Pool, files []string) (follows bool) {
	const name = "Cinder plug-in"
	mode := openstacksource.PluginMode(pools)
	filters, _ := schedulerFilters(files) // They are only an extra here.
	switch {
	case mode == "":
	case mode != openstacksource.PluginServes:
		r.note(name, Warning, "it is in shadow mode, so Cinder chooses the pools")
	case slices.Contains(filters, "InstanceLocalityFilter"):
		r.note(name, Warning, "take InstanceLocalityFilter out of scheduler_default_filters: Berth does its work, "+
			"and it calls Nova for each volume")
	default:
		r.note(name, OK, "cinder-scheduler has it")
	}
	return mode == openstacksource.PluginServes
}

func schedulerFilters(files []string) (filters []string, _ error) {
	for _, text := range files {
		entries, err := oslo.Parse(text)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Section == oslo.DefaultSection && entry.Key == "scheduler_default_filters" {
				filters = texts.List(entry.Value)
			}
		}
	}
	return filters, nil
}

func (r *Report) checkJSONFilter(files []string) {
	const name = "Cinder JsonFilter"
	switch filters, err := schedulerFilters(files); {
	case err != nil:
		r.note(name, Failed, "Cinder's configuration: %v", err)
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
