package volumes

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/support/wait"
)

const firstPoll, slowestPoll = 200 * time.Millisecond, time.Second

// batch is the new volumes of one server.
type batch struct {
	*Maker
	request boot.MakeRequest
	record  record
	ids     map[int]string
	log     *slog.Logger
}

func (b *batch) IDs() map[int]string { return b.ids }

func (b *batch) HandOver(ctx context.Context, serverID string) {
	b.record.ServerID = serverID
	b.save(ctx)
}

// Discard removes what it can at once, and leaves the rest to the sweep.
func (b *batch) Discard(ctx context.Context) {
	b.record.Discarded = true
	b.save(ctx)
	if _, err := b.removeAll(ctx, b.record); err != nil {
		b.log.WarnContext(ctx, "the volumes of a failed boot will be removed later", "error", err)
	}
}

// save stores the record. It may fail: past the record's deadline, the sweep asks the cloud instead.
func (b *batch) save(ctx context.Context) {
	if err := b.records.put(ctx, b.record); err != nil {
		b.log.WarnContext(ctx, "the outcome of a boot with new volumes could not be stored", "error", err)
	}
}

func (b *batch) make(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, b.Wait)
	defer cancel()
	if err := b.records.put(ctx, b.record); err != nil {
		return err
	}
	for _, choice := range b.request.Placement.Pools {
		spec, err := b.specOf(choice)
		if err != nil {
			return err
		}
		if b.ids[choice.Volume], err = b.Cloud.Create(ctx, b.request.Call, spec); err != nil {
			return err
		}
	}
	for _, choice := range b.request.Placement.Pools {
		if err := b.finish(ctx, choice); err != nil {
			return err
		}
	}
	return b.records.put(ctx, b.record)
}

func (b *batch) specOf(choice scheduler.PoolChoice) (Spec, error) {
	device := b.request.Devices[choice.Volume]
	spec := Spec{
		Name:  fmt.Sprintf("%.240s-volume-%d", b.request.ServerName, choice.Volume), // Cinder takes 255 characters.
		Claim: b.record.Claim, SizeGB: device.SizeGB, Type: device.VolumeType, Pool: choice.Pool,
	}
	if device.Source == boot.FromImage {
		spec.ImageID = device.SourceID
	}
	// Without a zone, Cinder looks only at the pools of its default one.
	err := b.Scheduler.View(func(snapshot *hoststate.Snapshot) {
		if pool := snapshot.Pool(choice.Pool); pool != nil {
			spec.Zone = pool.Zone
		}
	})
	return spec, err
}

// finish waits for a volume, checks where it is, and tells the scheduler.
func (b *batch) finish(ctx context.Context, choice scheduler.PoolChoice) error {
	id := b.ids[choice.Volume]
	volume, err := b.await(ctx, id)
	if err != nil {
		return err
	}
	// Nova boots from a blank volume that it makes, but not from one that it is given.
	if device := b.request.Devices[choice.Volume]; device.Root && device.Source == boot.FromNothing {
		if err := b.Cloud.SetBootable(ctx, b.request.Call, id); err != nil {
			return err
		}
		if volume, err = b.Cloud.Volume(ctx, id); err != nil {
			return err
		}
	}
	onPool, onHost, err := b.locate(ctx, volume, choice.Pool)
	if err != nil {
		return err
	}
	if !onPool {
		b.log.WarnContext(ctx, "Cinder ignored the choice of pool; add JsonFilter to its scheduler_default_filters",
			"chosen", choice.Pool, "pool", volume.Pool)
	}
	if !onHost && b.request.Strict {
		return errMisplaced
	}
	b.amend(ctx, scheduler.CreatedVolume{
		Volume: choice.Volume, ID: id, At: volume.UpdatedAt.Add(claims.PoolReportLag), Elsewhere: !onPool,
	})
	if volume.UpdatedAt.After(b.record.ReadyAt) {
		b.record.ReadyAt = volume.UpdatedAt
	}
	return nil
}

func (b *batch) await(ctx context.Context, id string) (Volume, error) {
	for nth := 1; ; nth++ {
		if !wait.Sleep(ctx, wait.Backoff(nth, firstPoll, slowestPoll)) {
			return Volume{}, fmt.Errorf("waiting for volume %s: %w", id, ctx.Err())
		}
		volume, err := b.Cloud.Volume(ctx, id)
		switch {
		case err != nil, volume.Status == "available":
			return volume, err
		case strings.HasPrefix(volume.Status, "error") && volume.Pool == "":
			return volume, errNoRoom
		case strings.HasPrefix(volume.Status, "error"):
			return volume, fmt.Errorf("volume %s failed on %s", id, volume.Pool)
		}
	}
}

// locate reports whether a volume is on the chosen pool, and on the chosen host.
// It allows for a cluster, whose volumes name one of its members and not the pool.
func (b *batch) locate(ctx context.Context, volume Volume, pool string) (onPool, onHost bool, err error) {
	if volume.Pool == pool {
		return true, true, nil
	}
	found, err := b.Catalog.Volume(ctx, volume.ID)
	if err != nil {
		return false, false, err
	}
	err = b.Scheduler.View(func(snapshot *hoststate.Snapshot) {
		at := snapshot.Locate(found.Host, found.Cluster)
		onPool = at.Pool != nil && at.Pool.Name == pool
		onHost = at.Host != nil && at.Host.Name == b.request.Placement.Host
	})
	return onPool, onHost, err
}

// amend may fail: the room is then held until the claim ends.
func (b *batch) amend(ctx context.Context, volume scheduler.CreatedVolume) {
	if err := b.Scheduler.Amend(ctx, b.record.Claim,
		scheduler.Amendment{Volumes: []scheduler.CreatedVolume{volume}}); err != nil {
		b.log.WarnContext(ctx, "a claim could not be told of its volume", "error", err)
	}
}
