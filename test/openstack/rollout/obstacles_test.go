//go:build openstack

package rollout_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/test/berthtest"
	"github.com/berth/berth/test/openstack/cloudtest"
)

// obstacles is a host with all that can be in the way of a drain.
type obstacles struct {
	lab
	host cloudtest.Host
	// server and volume have ids by name.
	server, volume map[string]string
	// current says that Nova has shares, and shows hints.
	current bool
}

func (l lab) newObstacles(t *testing.T, host cloudtest.Host) *obstacles {
	o := &obstacles{
		lab: l, host: host, server: map[string]string{}, volume: map[string]string{}, current: l.NewestMicroversion(t) >= 100,
	}
	for _, name := range []string{"stopped", "snapshot", "replicated", "strict", "hinted", "detached"} {
		o.volume[name] = l.NewVolume(t, l.Admin, host, object{"name": l.Name(name)})
	}
	for name, kind := range map[string]string{"shared": "multiattach", "grouped": "on-" + host.Name} {
		o.volume[name] = l.NewVolume(t, l.Admin, host, object{"name": l.Name(name), "volume_type": kind})
	}
	o.snapshot(t, o.volume["snapshot"])
	o.group(t, o.volume["grouped"])
	// The lab has no backend that replicates, and no Manila. These are the rows that they leave.
	cloudtest.Control(t, "sql", fmt.Sprintf("UPDATE cinder.volumes SET replication_status = 'enabled' WHERE id = '%s'", o.volume["replicated"]))

	boot := func(name string) cloudtest.Boot { return l.on(name, host.Name) }
	affinity := l.NewGroup(t, l.Admin, "affinity")
	boots := map[string]cloudtest.Boot{
		"stopped": o.using(boot("stopped"), "stopped"),
		"db":      o.using(boot("db"), "snapshot", "grouped", "replicated"),
		"writer1": o.using(boot("writer1"), "shared"),
		"strict":  o.using(boot("strict"), "strict").With("flavorRef", l.NewFlavor(t, "strict", 512, object{"berth:data_locality": "strict-local"})),
		"near1":   boot("near1").Hint("group", affinity),
		"near2":   boot("near2").Hint("group", affinity),
	}
	if o.current {
		boots["hinted"] = boot("hinted").Beside(o.volume["hinted"])
		boots["share"] = boot("share").With("flavorRef", l.NewFlavor(t, "pages", 512, object{"hw:mem_page_size": "2048"}))
	}
	for name, b := range boots {
		o.server[name] = b.Create(t, l.nova)
	}
	l.AwaitServers(t, "")
	o.server["writer2"] = o.using(boot("writer2"), "shared").Create(t, l.nova)
	l.nova.Must(t, http.MethodPost, "/servers/"+o.server["stopped"]+"/action", object{"os-stop": nil}, nil)
	for _, server := range l.AwaitServers(t, "") {
		require.Equal(t, host.Name, server.Host, "%+v", server)
	}
	if o.current {
		cloudtest.Control(t, "sql", fmt.Sprintf(`INSERT INTO nova.share_mapping (uuid, instance_uuid, share_id, status, tag, export_location, share_proto)
			VALUES (UUID(), '%s', UUID(), 'active', 'data', 'nfs:/data', 'NFS')`, o.server["share"]))
		t.Cleanup(func() {
			cloudtest.Control(t, "sql", fmt.Sprintf("DELETE FROM nova.share_mapping WHERE instance_uuid = '%s'", o.server["share"]))
		})
	}
	return o
}

func (o *obstacles) using(boot cloudtest.Boot, volumes ...string) cloudtest.Boot {
	devices := []object{{"uuid": o.Image, "source_type": "image", "destination_type": "local", "boot_index": 0}}
	for _, name := range volumes {
		devices = append(devices, object{"uuid": o.volume[name], "source_type": "volume", "destination_type": "volume", "boot_index": -1})
	}
	return boot.With("block_device_mapping_v2", devices)
}

// newInCinder makes a resource, and returns its id once it has no status or is available.
func (o *obstacles) newInCinder(t *testing.T, path, kind string, fields object) string {
	var answer map[string]struct{ ID string }
	o.cinder().Must(t, http.MethodPost, path, object{kind: fields}, &answer)
	o.awaitAvailable(t, path+"/"+answer[kind].ID, kind)
	return answer[kind].ID
}

func (l lab) cinder() berthtest.Client {
	return l.Admin.Cinder.With("OpenStack-API-Version", "volume 3.13")
}

func (o *obstacles) awaitAvailable(t *testing.T, path, kind string) {
	berthtest.Eventually(t, "the "+kind+" is available", func() error {
		var answer map[string]struct{ Status string }
		if o.cinder().Must(t, http.MethodGet, path, nil, &answer); answer[kind].Status != "" && answer[kind].Status != "available" {
			return fmt.Errorf("it is %s", answer[kind].Status)
		}
		return nil
	})
}

func (o *obstacles) snapshot(t *testing.T, volume string) {
	id := o.newInCinder(t, "/snapshots", "snapshot", object{"volume_id": volume})
	t.Cleanup(func() { o.cinder().Must(t, http.MethodDelete, "/snapshots/"+id, nil, nil) })
}

func (o *obstacles) group(t *testing.T, volume string) {
	kind := o.newInCinder(t, "/group_types", "group_type", object{"name": o.Name("group")})
	t.Cleanup(func() {
		berthtest.Eventually(t, "the group is gone", func() error { return o.cinder().Try(http.MethodDelete, "/group_types/"+kind, nil, nil) })
	})
	path := "/groups/" + o.newInCinder(t, "/groups", "group", object{"group_type": kind, "volume_types": []string{"on-" + o.host.Name}})
	change := func(field string) {
		o.cinder().Must(t, http.MethodPut, path, object{"group": object{field: volume}}, nil)
		o.awaitAvailable(t, path, "group")
	}
	change("add_volumes")
	t.Cleanup(func() {
		change("remove_volumes")
		o.cinder().Must(t, http.MethodPost, path+"/action", object{"delete": object{"delete-volumes": false}}, nil)
	})
}
