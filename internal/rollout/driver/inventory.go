// Package driver carries out the steps of a rollout, for each kind of cloud.
package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/texts"
)

// Inventory is the [rollout.Cloud] of a file. A server that was placed through
// Berth is a claim, and moves with it. One that the file lists can move only if that gives its size.
type Inventory struct {
	*HostOverrides
	Scheduler *scheduler.Scheduler
	// replicated has the file's volumes that have several copies.
	replicated []hoststate.Volume
	// onHost lists the file's volumes by each host that holds one. It is made when first needed.
	onHost atomic.Pointer[map[string][]*hoststate.Volume]
}

var _ rollout.ServerMover = (*Inventory)(nil)

// NewInventory takes the scheduler that has the overrides as its source.
func NewInventory(overrides *HostOverrides, s *scheduler.Scheduler) *Inventory {
	d := &Inventory{HostOverrides: overrides, Scheduler: s}
	for i := range d.Inventory.Volumes {
		if v := &d.Inventory.Volumes[i]; len(v.Replicas) > 0 {
			d.replicated = append(d.replicated, *v)
		}
	}
	return d
}

// Relocate must be called when the settings that say where a pool is have changed.
func (d *Inventory) Relocate() { d.onHost.Store(nil) }

// SetService enables or disables a host.
func (d *Inventory) SetService(ctx context.Context, service rollout.Service) error {
	pools, err := d.poolsOf(service.Host)
	if err != nil {
		return err
	}
	return d.set(ctx, service, pools)
}

func (d *Inventory) poolsOf(host string) (names []string, _ error) {
	err := d.Scheduler.View(func(s *hoststate.Snapshot) {
		if h := s.Host(host); h != nil {
			for _, pool := range h.Pools {
				names = append(names, pool.Name)
			}
		}
	})
	return names, err
}

// Redundancy has the file's replicated volumes.
func (d *Inventory) Redundancy(context.Context, []string) (rollout.Redundancy, error) {
	return rollout.Redundancy{Replicated: d.replicated}, nil
}

// Servers lists the file's instances and the claimed ones.
func (d *Inventory) Servers(ctx context.Context, host string) (servers []rollout.Server, _ error) {
	claims, err := d.Scheduler.List(ctx, scheduler.ClaimQuery{Host: host})
	if err != nil {
		return nil, err
	}
	if err := d.servers.refresh(ctx); err != nil {
		return nil, err
	}
	var listed []string
	if host == "" {
		listed = slices.Collect(maps.Keys(d.servers.listedOn))
	} else if d.hosts[host] != nil {
		listed = texts.Set(slices.Clone(d.servers.host(host).Instances))
	}
	for _, id := range listed {
		if server := d.servers.describe(ctx, id); host == "" || server.Host == host {
			servers = append(servers, server)
		}
	}
	for claim := range claims {
		if d.servers.listedOn[claim.InstanceID] == "" && !claim.VolumeMove && (host == "" || presentHost(claim) == host) {
			servers = append(servers, d.server(ctx, claim))
		}
	}
	slices.SortFunc(servers, rollout.ByID)
	return servers, nil
}

func presentHost(c *scheduler.Claim) string {
	if c.Move && len(c.From) > 0 {
		return c.From[0]
	}
	return c.Host
}

// Server finds an instance that the file lists, or a claimed one.
func (d *Inventory) Server(ctx context.Context, id string) (rollout.Server, error) {
	if d.servers.listedOn[id] != "" {
		err := d.servers.refresh(ctx)
		return d.servers.describe(ctx, id), err
	}
	claim, err := d.Scheduler.Claim(ctx, id)
	if code := scheduler.CodeOf(err); code == scheduler.NotFound || code == scheduler.BadRequest {
		err = fmt.Errorf("instance %s: %w", id, hoststate.ErrNotFound)
	}
	if err != nil {
		return rollout.Server{}, err
	}
	return d.server(ctx, &claim), nil
}

// server asks for what the claim holds, and what its request needed.
func (d *Inventory) server(ctx context.Context, c *scheduler.Claim) rollout.Server {
	server := rollout.Server{
		Ref: rollout.Ref{ID: c.InstanceID, Name: c.Labels[boot.LabelName], Project: c.ProjectID}, Host: presentHost(c),
	}
	req := &server.Request
	switch needs := c.Needs; {
	case needs == nil:
		server.Caveat = d.recall(ctx, c, req)
	case needs.TooLarge:
		server.Stuck = "its extra specs and image properties were too large to keep, " +
			"so Berth cannot tell which hosts suit it"
		server.Caveat = server.Stuck
	default:
		req.Flavor, req.Locality = hoststate.Flavor{Name: needs.Flavor, ExtraSpecs: needs.ExtraSpecs}, needs.Locality
		req.Image = hoststate.Image{ID: needs.Image, Properties: needs.Properties, DiskFormat: needs.DiskFormat}
		server.PinnedZone = needs.Zone
	}
	req.ProjectID, req.Hints = c.ProjectID, c.Hints
	askFor(req, c.Resources)
	if c.GroupID != "" {
		req.Hints = hoststate.Hints{hoststate.HintGroup: {c.GroupID}}
		maps.Copy(req.Hints, c.Hints)
	}
	d.servers.addVolumes(ctx, &server, c.Volumes)
	server.Volumes = append(server.Volumes, heldVolumes(c)...)
	if c.Needs != nil && c.Needs.Modes != nil {
		server.Modes = map[string]hoststate.Locality{}
		for _, v := range server.Volumes {
			server.Modes[v.ID] = c.Needs.Modes[strings.ToLower(strings.TrimPrefix(v.ID, c.InstanceID+"."))]
		}
	}
	return server
}

// recall fills in what a claim without Needs tells of its request, and returns a caveat if that is nothing.
func (d *Inventory) recall(ctx context.Context, c *scheduler.Claim, req *hoststate.Request) (caveat string) {
	if image, err := d.Inventory.Image(ctx, c.Labels[boot.LabelImage]); err == nil {
		req.Image = *image
	}
	flavor, err := d.Inventory.Flavor(ctx, c.Labels[boot.LabelFlavor])
	if err != nil {
		return "an earlier release placed it, and did not keep its extra specs or image"
	}
	req.Flavor.ExtraSpecs = flavor.ExtraSpecs
	return ""
}

// askFor has a request ask for exactly some resources.
func askFor(req *hoststate.Request, resources map[string]int64) {
	flavor := &req.Flavor
	flavor.VCPUs, flavor.MemoryMB = resources[hoststate.ClassVCPU], resources[hoststate.ClassMemoryMB]
	if flavor.RootGB = resources[hoststate.ClassDiskGB]; maps.Equal(scheduler.Resources(req), resources) {
		return
	}
	specs := map[string]string{}
	maps.Copy(specs, flavor.ExtraSpecs)
	for class, amount := range resources {
		specs["resources:"+class] = strconv.FormatInt(amount, 10)
	}
	flavor.ExtraSpecs = specs
}

// heldVolumes returns those that exist only as room in a claim.
func heldVolumes(c *scheduler.Claim) (volumes []hoststate.Volume) {
	for _, hold := range c.Pools {
		if !hold.Follows {
			volumes = append(volumes, hoststate.Volume{
				ID: cmp.Or(hold.VolumeID, fmt.Sprintf("%s.%d", c.InstanceID, hold.Volume)), ProjectID: c.ProjectID,
				SizeGB: hold.SizeGB, Host: hold.Pool, AttachedTo: []string{c.InstanceID},
			})
		}
	}
	return volumes
}

// Volumes counts a claim that names a volume as its user.
func (d *Inventory) Volumes(ctx context.Context, host string) (volumes []rollout.Volume, _ error) {
	inFile, err := d.inFileOn(host)
	if err != nil {
		return nil, err
	}
	pools, err := d.poolsOf(host)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(pools)
	for _, v := range inFile {
		names = append(names, v.ID)
	}
	users, err := d.Scheduler.BootsUsing(ctx, names)
	for _, v := range inFile {
		volume := rollout.Volume{Volume: *v, Project: v.ProjectID}
		for _, claim := range users[v.ID] {
			if !slices.Contains(volume.AttachedTo, claim.InstanceID) {
				volume.AttachedTo = append(slices.Clip(volume.AttachedTo), claim.InstanceID)
			}
		}
		volumes = append(volumes, volume)
	}
	for _, pool := range pools {
		for _, claim := range users[pool] {
			for _, v := range heldVolumes(claim) {
				volumes = append(volumes, rollout.Volume{Volume: v, Project: v.ProjectID})
			}
		}
	}
	return volumes, err
}

func (d *Inventory) inFileOn(host string) ([]*hoststate.Volume, error) {
	if index := d.onHost.Load(); index != nil {
		return (*index)[host], nil
	}
	index := map[string][]*hoststate.Volume{}
	err := d.Scheduler.View(func(s *hoststate.Snapshot) {
		for i := range d.Inventory.Volumes {
			for _, holder := range s.Holders(&d.Inventory.Volumes[i]) {
				index[s.At(holder).Name] = append(index[s.At(holder).Name], &d.Inventory.Volumes[i])
			}
		}
		d.onHost.Store(&index) // Under the lock, so not after the settings have changed.
	})
	return index[host], err
}

// MoveServer turns the claim for the move into the server's own.
func (d *Inventory) MoveServer(ctx context.Context, move rollout.Move) (string, error) {
	if d.servers.sized[move.Server] != nil {
		return move.To, d.moveListed(ctx, move)
	}
	if err := d.Scheduler.FinishMove(ctx, move.Server); scheduler.CodeOf(err) != scheduler.NotFound {
		return move.To, err
	}
	server, err := d.Server(ctx, move.Server)
	if err == nil && server.Host != move.To {
		return "", errClaimDeleted
	}
	return move.To, err
}

const errClaimDeleted = rollout.Refusal("the claim for its move was deleted")

// moveListed moves a server that the file lists, and then frees the claim that has held its place.
func (d *Inventory) moveListed(ctx context.Context, move rollout.Move) error {
	if err := d.servers.refresh(ctx); err != nil {
		return err
	}
	host := d.servers.hostOf(move.Server)
	claim, err := d.Scheduler.Claim(ctx, move.Server)
	if err != nil && scheduler.CodeOf(err) != scheduler.NotFound {
		return err
	}
	if host != move.To && (!claim.Move || claim.Host != move.To) {
		return errClaimDeleted
	}
	if err := d.moveServer(ctx, move.Server, move.To); err != nil || !claim.Move {
		return err
	}
	return d.Scheduler.ReleaseMove(ctx, move.Server)
}
