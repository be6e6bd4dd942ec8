package boot

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

// VolumeMaker creates a pinned server's new volumes on the pools claimed for them.
type VolumeMaker interface {
	// Make returns nil to leave the volumes to Nova. After an error it removes
	// what it made.
	Make(ctx context.Context, order VolumeOrder) (MadeVolumes, error)
}

// VolumeOrder asks for the new volumes of one server.
type VolumeOrder struct {
	Call       *Call
	ServerName string
	// Devices is indexed by PoolChoice.Volume.
	Devices []Device
	// Placement has in Pools only the volumes to be made.
	Placement scheduler.Placement
	// Strict says that the boot must fail rather than have them on another host.
	Strict bool
}

// MadeVolumes is one server's volumes. If it hears neither HandOver nor
// Discard, it finds out by itself whether there is a server.
type MadeVolumes interface {
	// IDs is keyed by PoolChoice.Volume.
	IDs() map[int]string
	// HandOver is called when Nova has accepted the server.
	HandOver(ctx context.Context, serverID string)
	// Discard is called when the server was not created, or has been taken back.
	Discard(ctx context.Context)
}

// leftToNova stands for the volumes of an order for which Berth made none.
type leftToNova struct{}

func (leftToNova) IDs() map[int]string              { return nil }
func (leftToNova) HandOver(context.Context, string) {}
func (leftToNova) Discard(context.Context)          {}

func (o *order) volumes() MadeVolumes { return cmp.Or[MadeVolumes](o.made, leftToNova{}) }

func newVolumes(placement scheduler.Placement) []scheduler.PoolChoice {
	return slices.DeleteFunc(slices.Clone(placement.Pools), func(choice scheduler.PoolChoice) bool { return choice.Follows })
}

func (l *Live) placesVolumes(placement scheduler.Placement) bool {
	return (l.Volumes != nil || l.novaCreates) && len(newVolumes(placement)) > 0
}

// leavingVolumesToNova has a boot claim room for the volumes that Nova will create, and returns who is to carry it out.
func (l *Live) leavingVolumesToNova(ctx context.Context, req *Request, ask *scheduler.Request) *Live {
	ask.Volumes = slices.DeleteFunc(ask.Volumes, func(v hoststate.VolumeRequest) bool { return v.Existing == nil })
	ask.GlobalRequestID = requestid.RequestID(ctx)
	for _, device := range req.Devices {
		volume := hoststate.VolumeRequest{SizeGB: float64(device.SizeGB), TypeName: device.VolumeType}
		switch device.Source {
		case FromVolume:
			continue
		case FromImage:
			volume.ImageID = device.SourceID
		case FromSnapshot:
			volume.SnapshotID = device.SourceID
		}
		ask.NewVolumes = append(ask.NewVolumes, volume)
	}
	for _, mapping := range volumesMappedBy(ask.Image) {
		if mapping.SnapshotID != "" && req.root() == nil {
			ask.NewVolumes = append(ask.NewVolumes, hoststate.VolumeRequest{SnapshotID: mapping.SnapshotID})
		}
	}
	ask.CinderPlaces = ask.NewVolumes != nil
	leaving := *l
	leaving.Volumes, leaving.novaCreates = nil, true
	return &leaving
}

// makeVolumes serves all the orders at once, since an image takes long to copy.
func (l *Live) makeVolumes(ctx context.Context, call *Call, orders []*order, strict bool) error {
	makers, ctx := errgroup.WithContext(ctx)
	for _, o := range orders {
		if o.host == "" || len(o.placements) != 1 || l.Volumes == nil || !l.placesVolumes(o.placements[0]) {
			continue
		}
		name, _ := o.changes["name"].(string)
		ask := VolumeOrder{
			Call: call, ServerName: cmp.Or(name, o.request.Name), Devices: o.request.placed(),
			Placement: o.placements[0], Strict: strict,
		}
		ask.Placement.Pools = newVolumes(ask.Placement)
		makers.Go(func() (err error) {
			o.made, err = l.Volumes.Make(ctx, ask)
			return err
		})
	}
	return makers.Wait()
}

// drop gives up orders that have no server.
func (l *Live) drop(ctx context.Context, orders ...*order) {
	ctx, cancel := l.detach(ctx)
	defer cancel()
	for _, o := range orders {
		o.volumes().Discard(ctx)
		l.release(ctx, o.placements)
	}
}
