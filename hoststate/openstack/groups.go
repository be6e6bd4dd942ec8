package openstack

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/openstack/novadb"
)

type serverGroup struct {
	ID        string           `json:"id"`
	ProjectID string           `json:"project_id"`
	Policy    hoststate.Policy `json:"policy"`
	Members   []string         `json:"members"`
	Rules     struct {
		// Nova keeps this as it was given, which may be a string.
		MaxServersPerHost json.Number `json:"max_server_per_host"`
	} `json:"rules"`
}

// Check insists on the project, because a group without one is open to all.
func (g serverGroup) Check() error   { return openstack.Need(g.ID, g.ProjectID) }
func (g serverGroup) Marker() string { return g.ID }

func (g serverGroup) model() hoststate.Group {
	limit, _ := strconv.Atoi(g.Rules.MaxServersPerHost.String()) // 0 if there is none
	return hoststate.Group{
		ID: g.ID, ProjectID: g.ProjectID, Policy: g.Policy, Members: g.Members, MaxServersPerHost: limit,
	}
}

func groupModel(g novadb.Group) hoststate.Group {
	return hoststate.Group{
		ID: g.ID, ProjectID: g.ProjectID, Policy: hoststate.Policy(g.Policy), Members: g.Members,
		MaxServersPerHost: g.MaxServersPerHost,
	}
}

// readGroups may miss a group that slips between two pages. [Source.Group] still finds it.
func readGroups(ctx context.Context, a *openstack.Session) ([]hoststate.Group, error) {
	query := a.Nova("os-server-groups").With("all_projects", "True")
	found, err := openstack.ListByOffset[serverGroup](ctx, query, "server_groups")
	return convert(found, serverGroup.model), err
}

// Group reads a server group afresh.
func (s *Source) Group(ctx context.Context, id string) (*hoststate.Group, error) {
	if !isUUID(id) {
		return nil, notFound("server group", id)
	}
	if s.options.Cells != nil {
		found, err := s.options.Cells.Group(ctx, id)
		if err != nil {
			return nil, lookupError("server group", id, err)
		} else if found == nil {
			return nil, notFound("server group", id)
		}
		return new(groupModel(*found)), nil
	}
	found, err := openstack.Get[serverGroup](ctx, s.api.Nova("os-server-groups", id), "server_group")
	if err != nil {
		return nil, lookupError("server group", id, err)
	}
	return new(found.model()), nil
}

type aggregate struct {
	ID       string            `json:"uuid"`
	Name     string            `json:"name"`
	Hosts    []string          `json:"hosts"`
	Metadata map[string]string `json:"metadata"`
}

func (a aggregate) Check() error { return openstack.Need(a.Name) }

func readAggregates(ctx context.Context, a *openstack.Session) ([]hoststate.Aggregate, error) {
	found, err := openstack.Get[openstack.Items[aggregate]](ctx, a.Nova("os-aggregates"), "aggregates")
	return convert(found, func(item aggregate) hoststate.Aggregate { return hoststate.Aggregate(item) }), err
}
