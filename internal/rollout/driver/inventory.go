// Package driver carries out the steps of a rollout, for each kind of cloud.
package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
)

// Inventory is the [rollout.Cloud] of a file. A server that was placed through
// Berth is a claim, and moves with it. One that the file lists cannot move.
type Inventory struct {
	*HostOverrides
	Scheduler *scheduler.Scheduler
}

var _ rollout.ServerMover = Inventory{}

// Heartbeat is never asked for: the hosts of a file do not report.
func (Inventory) Heartbeat(context.Context, string) (string, error) { return "", errors.ErrUnsupported }

// Redundancy has the file's replicated volumes.
func (d Inventory) Redundancy(context.Context, []string) (redundancy rollout.Redundancy, _ error) {
	for i := range d.Inventory.Volumes {
		if v := &d.Inventory.Volumes[i]; len(v.Replicas) > 0 {
			redundancy.Replicated = append(redundancy.Replicated, *v)
		}
	}
	return redundancy, nil
}

// Servers lists the claimed instances, and then the file's.
func (d Inventory) Servers(ctx context.Context, host string) (servers []rollout.Server, _ error) {
	var claims []*scheduler.Claim
	// Keeping none visits every claim in one pass.
	if _, err := d.Scheduler.Claims(ctx, "", 1, func(c *scheduler.Claim) bool {
		if host == "" || presentHost(c) == host {
			claims = append(claims, c)
		}
		return false
	}); err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, h := range d.Inventory.Cloud.Hosts {
		for _, id := range h.Instances {
			if host == "" || h.Name == host {
				listed[id] = true
				servers = append(servers, rollout.Server{
					ID: id, Host: h.Name, Stuck: "the inventory file lists it there, and does not give its size",
				})
			}
		}
	}
	for _, claim := range claims {
		if !listed[claim.InstanceID] {
			listed[claim.InstanceID] = true
			servers = append(servers, d.server(ctx, claim))
		}
	}
	slices.SortFunc(servers, byID)
	return servers, nil
}

func presentHost(c *scheduler.Claim) string {
	if c.Move && len(c.From) > 0 {
		return c.From[0]
	}
	return c.Host
}

// Server finds a claimed instance.
func (d Inventory) Server(ctx context.Context, id string) (rollout.Server, error) {
	claim, err := d.Scheduler.Claim(ctx, id)
	if scheduler.CodeOf(err) == scheduler.NotFound {
		err = fmt.Errorf("instance %s: %w", id, hoststate.ErrNotFound)
	}
	if err != nil {
		return rollout.Server{}, err
	}
	return d.server(ctx, &claim), nil
}

// server asks for just what the claim holds.
func (d Inventory) server(ctx context.Context, c *scheduler.Claim) rollout.Server {
	flavor := hoststate.Flavor{
		VCPUs: c.Resources[hoststate.ClassVCPU], MemoryMB: c.Resources[hoststate.ClassMemoryMB],
		RootGB:     c.Resources[hoststate.ClassDiskGB],
		ExtraSpecs: map[string]string{},
	}
	if booted, err := d.Inventory.Flavor(ctx, c.Labels[boot.LabelFlavor]); err == nil {
		maps.Copy(flavor.ExtraSpecs, booted.ExtraSpecs)
	}
	for class, amount := range c.Resources {
		flavor.ExtraSpecs["resources:"+class] = strconv.FormatInt(amount, 10)
	}
	server := rollout.Server{
		ID: c.InstanceID, Host: presentHost(c), Request: hoststate.Request{Flavor: flavor, ProjectID: c.ProjectID},
	}
	if image, err := d.Inventory.Image(ctx, c.Labels[boot.LabelImage]); err == nil {
		server.Request.Image = *image
	}
	server.Request.Hints = hoststate.Hints{}
	if maps.Copy(server.Request.Hints, c.Hints); c.GroupID != "" {
		server.Request.Hints[hoststate.HintGroup] = []string{c.GroupID}
	}
	for _, id := range c.Volumes {
		if volume, err := d.Inventory.Volume(ctx, id); err == nil {
			server.Volumes = append(server.Volumes, *volume)
		}
	}
	for _, hold := range c.Pools {
		if !hold.Follows { // A volume that exists only as room in the claim.
			id := cmp.Or(hold.VolumeID, fmt.Sprintf("%s.%d", c.InstanceID, hold.Volume))
			server.Volumes = append(server.Volumes, hoststate.Volume{ID: id, SizeGB: hold.SizeGB, Host: hold.Pool})
		}
	}
	return server
}

// Volumes lists those that the file shows as attached, or that a claim names.
func (d Inventory) Volumes(ctx context.Context) (volumes []hoststate.Volume, _ error) {
	servers, err := d.Servers(ctx, "")
	at := map[string]int{}
	for _, v := range d.Inventory.Volumes {
		if len(v.AttachedTo) > 0 {
			at[v.ID], volumes = len(volumes), append(volumes, v)
		}
	}
	for _, server := range servers {
		for _, v := range server.Volumes {
			if _, found := at[v.ID]; !found {
				at[v.ID], volumes = len(volumes), append(volumes, v)
			}
			if users := &volumes[at[v.ID]].AttachedTo; !slices.Contains(*users, server.ID) {
				*users = append(slices.Clip(*users), server.ID)
			}
		}
	}
	return volumes, err
}

// MoveServer turns the claim for the move into the server's own.
func (d Inventory) MoveServer(ctx context.Context, move rollout.Move) (string, error) {
	if err := d.Scheduler.FinishMove(ctx, move.Server); scheduler.CodeOf(err) != scheduler.NotFound {
		return move.To, err
	}
	server, err := d.Server(ctx, move.Server)
	if err == nil && server.Host != move.To {
		return "", rollout.Refusal("the claim for its move was deleted")
	}
	return move.To, err
}

func byID(a, b rollout.Server) int { return cmp.Compare(a.ID, b.ID) }
