package rebalance_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/test/seed"
)

func TestMain(m *testing.M) { seed.Main(m) }

type object = map[string]any

// cloud describes an inventory in which only memory is scarce. Sizes are in GB.
type cloud struct {
	hosts   []host
	servers []server
	// groups has the policies, by id.
	groups    map[string]hoststate.Policy
	configure func(*config.Config)
}

type host struct {
	name     string
	gb       int
	zone     string
	disabled bool
	fast     bool
}

type server struct {
	id, host   string
	gb, diskGB int
	group      string
	// data names the hosts that have a copy of its volume.
	data               []string
	avoids             string
	needsFast, unsized bool
}

func hosts(gb int, names ...string) (all []host) {
	for _, name := range names {
		all = append(all, host{name: name, gb: gb})
	}
	return all
}

func (c *cloud) server(id string) *server {
	return &c.servers[slices.IndexFunc(c.servers, func(s server) bool { return s.id == id })]
}

func (c *cloud) host(name string) host {
	return c.hosts[slices.IndexFunc(c.hosts, func(h host) bool { return h.name == name })]
}

func (c *cloud) on(host string) (servers []server) {
	for _, s := range c.servers {
		if s.host == host {
			servers = append(servers, s)
		}
	}
	return servers
}

func (c *cloud) usedGB(host string) (gb int) {
	for _, s := range c.on(host) {
		gb += s.gb
	}
	return gb
}

func (c *cloud) file() object {
	lists, members, zones := map[string][]object{}, map[string][]string{}, map[string][]string{}
	ids, gb, diskGB := map[string][]string{}, map[string]int{}, map[string]int{}
	for _, s := range c.servers {
		ids[s.host], members[s.group] = append(ids[s.host], s.id), append(members[s.group], s.id)
		gb[s.host], diskGB[s.host] = gb[s.host]+s.gb, diskGB[s.host]+s.diskGB
		entry := object{"id": s.id, "vcpus": 1, "memory_mb": s.gb << 10, "root_gb": s.diskGB}
		if s.avoids != "" {
			entry["scheduler_hints"] = object{"different_host": s.avoids}
		}
		if s.needsFast {
			entry["extra_specs"] = object{"trait:CUSTOM_FAST": "required"}
		}
		if !s.unsized {
			lists["servers"] = append(lists["servers"], entry)
		}
		var pools []string
		for _, holder := range s.data {
			pools = append(pools, holder+"@lvm#p")
		}
		if pools != nil {
			lists["volumes"] = append(lists["volumes"],
				object{"id": "of-" + s.id, "size_gb": 10, "host": pools[0], "replicas": pools[1:], "attached_to": []string{s.id}})
		}
	}
	for _, h := range c.hosts {
		entry := object{
			"name": h.name, "enabled": !h.disabled, "instances": ids[h.name], "vcpus": object{"total": 1000, "used": len(ids[h.name])},
			"memory_mb": object{"total": h.gb << 10, "used": gb[h.name] << 10}, "disk_gb": object{"total": 10_000, "used": diskGB[h.name]},
		}
		if h.fast {
			entry["traits"] = []string{"CUSTOM_FAST"}
		}
		lists["hosts"], zones[h.zone] = append(lists["hosts"], entry), append(zones[h.zone], h.name)
	}
	delete(zones, "")
	for zone, names := range zones {
		lists["aggregates"] = append(lists["aggregates"],
			object{"name": zone, "hosts": names, "metadata": object{"availability_zone": zone}})
	}
	for id, policy := range c.groups {
		lists["server_groups"] = append(lists["server_groups"], object{"id": id, "policy": policy, "members": members[id]})
	}
	file := object{}
	for key, list := range lists {
		file[key] = list
	}
	return file
}

func (c *cloud) open(t require.TestingT) *planning.Planner {
	text, err := json.Marshal(c.file())
	require.NoError(t, err)
	file, err := inventory.Parse("cloud.json", text)
	require.NoError(t, err)
	cfg := config.Default()
	if cfg.FilterScheduler.ExtraFilters = []string{"DifferentHostFilter"}; c.configure != nil {
		c.configure(cfg)
	}
	chain, _, err := policy.Build(cfg, nil, nil)
	require.NoError(t, err)
	s := scheduler.New(scheduler.Options{Chain: chain, Catalog: file, Settings: policy.Settings(cfg), Ephemeral: true})
	require.NoError(t, file.Run(context.Background(), s))
	return planning.OfFile(file, s)
}

func (c *cloud) plan(t require.TestingT, req rebalance.Request) *rebalance.Plan {
	plan, err := rebalance.New(c.open(t)).Plan(context.Background(), req)
	require.NoError(t, err)
	return plan
}

func goal(g rebalance.Goal, hosts ...string) rebalance.Request {
	return rebalance.Request{Options: rebalance.Options{Goal: g, Hosts: hosts}}
}

func roomFor(count, gb int, group string) rebalance.Request {
	req := goal(rebalance.MakeRoom)
	req.Boot = &scheduler.Request{Count: count}
	if req.Boot.Flavor = (hoststate.Flavor{VCPUs: 1, MemoryMB: int64(gb) << 10}); group != "" {
		req.Boot.Hints = hoststate.Hints{hoststate.HintGroup: {group}}
	}
	return req
}

// movesOf words each move as "server>host".
func movesOf(plan *rebalance.Plan) (moves []string) {
	for _, m := range plan.Moves {
		moves = append(moves, m.InstanceID+">"+m.To)
	}
	return moves
}
