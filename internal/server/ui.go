package server

import (
	"context"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/api/ui"
	"github.com/berth/berth/internal/report/fleet"
)

// liveListingReuse keeps open web pages from asking a live cloud for what is on a host at each refresh.
const liveListingReuse = 30 * time.Second

// addUI serves the web page, the figures of its heat map, and the OpenAPI file.
// It goes after addLocality and addRollouts.
func addUI(s *service) error {
	routes := api.Fleet{State: s.scheduler}
	sources := fleet.Sources{State: s.scheduler, Cloud: s.rollouts.Cloud, Locality: s.locality, Reuse: liveListingReuse}
	switch {
	case s.openstack != nil:
		routes.Source, sources.Names = "openstack", s.namesInNova
	case s.kubernetes != nil:
		routes.Source, sources.Names = "kubernetes", s.namesOfPods
	default:
		routes.Source, sources.Names, sources.Reuse = "inventory", s.namesInFile(), 0
	}
	routes.Contents = fleet.NewContents(sources)
	routes.Mount(s.routes)
	api.MountOpenAPI(s.routes)
	ui.Mount(s.routes)
	return nil
}

func (s *service) namesInNova(ctx context.Context, host string) (map[string]string, error) {
	servers, err := s.openstack.Servers(ctx, host)
	names := make(map[string]string, len(servers))
	for i := range servers {
		names[servers[i].ID] = servers[i].Name
	}
	return names, err
}

// namesOfPods goes by UID, as the host state does.
func (s *service) namesOfPods(_ context.Context, node string) (map[string]string, error) {
	names := map[string]string{}
	for _, pod := range s.kubernetes.Placed() {
		if pod.Node == node {
			names[pod.UID] = pod.Namespace + "/" + pod.Name
		}
	}
	return names, nil
}

func (s *service) namesInFile() func(context.Context, string) (map[string]string, error) {
	names := map[string]string{}
	for i := range s.inventory.Servers {
		if server := &s.inventory.Servers[i]; server.Name != "" {
			names[server.ID] = server.Name
		}
	}
	return func(context.Context, string) (map[string]string, error) { return names, nil }
}
