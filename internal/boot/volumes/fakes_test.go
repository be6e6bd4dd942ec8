package volumes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
)

// rig is the cloud, the catalog and the scheduler of one boot. Its tests run
// under synctest, so time costs nothing.
type rig struct {
	store store.Store
	// created changes each new volume.
	created func(*Volume)
	// step is called after each call that the boot makes to the cloud.
	step func() error

	specs       []Spec
	volumes     []Volume
	attachments []Attachment // They are the first volume's.
	servers     map[string]Server
	amended     []scheduler.CreatedVolume
}

func newRig() *rig {
	return &rig{
		store: store.NewMemory(), created: func(*Volume) {}, step: func() error { return nil }, servers: map[string]Server{},
	}
}

type rigCatalog struct {
	hoststate.Catalog
	rig *rig
}

func (c rigCatalog) Volume(ctx context.Context, id string) (*hoststate.Volume, error) {
	volume, err := c.rig.Volume(ctx, id)
	return &hoststate.Volume{Host: volume.Pool}, err
}

func (r *rig) maker() *Maker {
	return New(Options{
		Cloud: r, Catalog: rigCatalog{rig: r}, Scheduler: r, Store: r.store, Log: slog.New(slog.DiscardHandler),
		Wait: 45 * time.Second, BootTimeout: time.Minute, SweepInterval: 5 * time.Second,
	})
}

func (r *rig) make(ctx context.Context, strict bool) (boot.MadeVolumes, error) {
	return r.maker().Make(ctx, boot.MakeRequest{
		Call: &boot.Call{Token: "secret", ProjectID: "alpha"}, ServerName: "web", Strict: strict,
		Devices: []boot.Device{
			{Source: boot.FromImage, SourceID: "debian", SizeGB: 4, VolumeType: "fast"},
			{Source: boot.FromNothing, SizeGB: 1, Root: true},
		},
		Placement: scheduler.Placement{
			InstanceID: "c1", Host: "a", Pools: []scheduler.PoolChoice{{Volume: 0, Pool: "a@lvm#p"},
				{Volume: 1, Pool: "a@lvm#p"}},
		},
	})
}

// sweepFor runs the clean-up of a new process, and returns the records that are left.
func (r *rig) sweepFor(t *testing.T, span time.Duration) []record {
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() { _ = r.maker().Run(ctx) })
	running.Wait()
	left, err := newRecords(r.store).all(t.Context())
	require.NoError(t, err)
	return left
}

func (r *rig) attach(attachment Attachment) {
	r.attachments = []Attachment{attachment}
	r.volumes[0].Status = map[bool]string{true: "reserved", false: "in-use"}[attachment.Reserved]
	r.volumes[0].UpdatedAt = time.Now()
}

func (r *rig) Create(_ context.Context, _ *boot.Call, spec Spec) (string, error) {
	volume := Volume{ID: fmt.Sprint("v", len(r.specs)), Status: "available", Pool: spec.Pool, UpdatedAt: time.Now()}
	r.created(&volume)
	r.specs, r.volumes = append(r.specs, spec), append(r.volumes, volume)
	return volume.ID, r.step()
}

func (r *rig) SetBootable(context.Context, *boot.Call, string) error {
	r.volumes[1].UpdatedAt = time.Now()
	return r.step()
}

func (r *rig) find(id string) int {
	return slices.IndexFunc(r.volumes, func(v Volume) bool { return v.ID == id })
}

func (r *rig) Volume(_ context.Context, id string) (Volume, error) {
	return r.volumes[r.find(id)], r.step()
}

func (r *rig) Tagged(context.Context, string, string) ([]Volume, error) {
	return slices.Clone(r.volumes), nil
}

func (r *rig) Delete(_ context.Context, id string) error {
	at := r.find(id)
	if status := r.volumes[at].Status; status != "available" && status != "error" {
		return errors.New("the volume is " + status)
	}
	r.volumes = slices.Delete(r.volumes, at, at+1)
	return nil
}

func (r *rig) Attachments(_ context.Context, id string) ([]Attachment, error) {
	if id != "v0" {
		return nil, nil
	}
	return r.attachments, nil
}

func (r *rig) DeleteAttachment(context.Context, string) error {
	r.attachments, r.volumes[0].Status, r.volumes[0].UpdatedAt = nil, "available", time.Now()
	return nil
}

func (r *rig) Server(_ context.Context, id string) (Server, error) {
	if server, found := r.servers[id]; found {
		return server, nil
	}
	return Server{Outcome: Unknown}, nil
}

func (r *rig) Amend(_ context.Context, _ string, a scheduler.Amendment) error {
	r.amended = append(r.amended, a.Volumes...)
	return nil
}

func (r *rig) Release(context.Context, string) error { return nil }

func (r *rig) View(see func(*hoststate.Snapshot)) error {
	cloud := &hoststate.Cloud{
		Hosts: []hoststate.Host{{Name: "a"}, {Name: "b"}}, Pools: []hoststate.Pool{{Name: "a@lvm#p", Zone: "east"}},
	}
	see(&hoststate.NewEditor(cloud, hoststate.Settings{}).Snapshot)
	return nil
}
