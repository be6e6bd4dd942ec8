package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/inventory"
	openstacksource "github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/openstack"
)

// readServers adds to a snapshot the size of each server that Nova lists, and that is on just one of its hosts.
func readServers(ctx context.Context, source *openstacksource.Source, c *inventory.Contents, log *slog.Logger) error {
	servers, err := source.Servers(ctx, "")
	if openstack.Status(err) == http.StatusForbidden {
		log.Warn("the account may not list all servers, so the snapshot has no sizes for them", "cause", err)
		return nil
	} else if err != nil {
		return err
	}
	onHosts, hasImage := map[string]int{}, map[string]bool{}
	for i := range c.Cloud.Hosts {
		for _, id := range c.Cloud.Hosts[i].Instances {
			onHosts[id]++
		}
	}
	for i := range c.Images {
		hasImage[c.Images[i].ID] = true
	}
	for i := range servers {
		s := &servers[i]
		if onHosts[s.ID] != 1 || s.Host == "" || s.Flavor.VCPUs < 1 || s.Flavor.MemoryMB < 1 {
			continue
		}
		if _, asked := hasImage[s.ImageID]; !asked && s.ImageID != "" { // Glance's list leaves out hidden ones.
			image, err := source.Image(ctx, s.ImageID)
			if hasImage[s.ImageID] = err == nil; err == nil {
				c.Images = append(c.Images, *image)
			} else if !errors.Is(err, hoststate.ErrNotFound) && !errors.Is(err, openstack.ErrNoService) {
				return err
			}
		}
		onHosts[s.ID], c.Servers = 0, append(c.Servers, statedServer(s, hasImage[s.ImageID]))
	}
	return nil
}

// statedServer pins a server to its present zone, unless Nova tells which it was booted for.
func statedServer(s *openstacksource.Server, hasImage bool) inventory.Server {
	req := hoststate.Request{
		Flavor: s.Flavor, ProjectID: s.ProjectID, BootFromVolume: s.ImageID == "", Hints: s.Hints,
		AvailabilityZone: s.AvailabilityZone,
	}
	if s.PinnedZone != nil {
		req.AvailabilityZone = *s.PinnedZone
	}
	if hasImage {
		req.Image.ID = s.ImageID
	}
	return inventory.Server{ID: s.ID, Name: s.Name, Request: req}
}
