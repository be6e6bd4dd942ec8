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
	Make(ctx context.Context, request MakeRequest) (MadeVolumes, error)
}

// MakeRequest asks for the new volumes of one server.
type MakeRequest struct {
	Call       *Call
	ServerName string
	// Devices is indexed by PoolChoice.Volume.
	Devices []Device
	// Placement has in Pools only the volumes to be made.
	Placement scheduler.Placement
	// Strict says that the boot must fail rather than have them on another host.
	Strict bool
}

// MadeVolumes is one server's volumes. If neither HandOver nor Discard is called,
// the maker later asks the cloud whether there is a server.
type MadeVolumes interface {
	// IDs is keyed by PoolChoice.Volume.
	IDs() map[int]string
	// HandOver is called when Nova has accepted the server.
	HandOver(ctx context.Context, serverID string)
	// Discard is called when the server was not created, or has been deleted again.
	Discard(ctx context.Context)
}

// leftToNova stands for the volumes of a call for which Berth made none.
type leftToNova struct{}

func (leftToNova) IDs() map[int]string              { return nil }
func (leftToNova) HandOver(context.Context, string) {}
func (leftToNova) Discard(context.Context)          {}

func (o *createCall) volumes() MadeVolumes { return cmp.Or[MadeVolumes](o.made, leftToNova{}) }

func newVolumes(placement scheduler.Placement) []scheduler.PoolChoice {
	return slices.DeleteFunc(slices.Clone(placement.Pools), func(c scheduler.PoolChoice) bool { return c.Follows })
}

func (l *Live) placesVolumes(placement scheduler.Placement) bool {
	return (l.Volumes != nil || l.novaCreates) && len(newVolumes(placement)) > 0
}

// leavingVolumesToNova has a boot claim room for the volumes that Nova will create.
// It returns a copy of l that creates none itself.
func (l *Live) leavingVolumesToNova(ctx context.Context, req *Request, spec *scheduler.Request) *Live {
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v hoststate.VolumeRequest) bool { return v.Existing == nil })
	spec.GlobalRequestID = requestid.RequestID(ctx)
	for _, device := range req.Devices {
		volume := device.newVolume()
		switch device.Source {
		case FromVolume:
			continue
		case FromImage:
			volume.ImageID = device.SourceID
		case FromSnapshot:
			volume.SnapshotID = device.SourceID
		}
		spec.NewVolumes = append(spec.NewVolumes, volume)
	}
	for _, mapping := range volumesMappedBy(spec.Image) {
		if mapping.SnapshotID != "" && req.root() == nil {
			spec.NewVolumes = append(spec.NewVolumes, hoststate.VolumeRequest{SnapshotID: mapping.SnapshotID})
		}
	}
	spec.CinderPlaces = spec.NewVolumes != nil
	leaving := *l
	leaving.Volumes, leaving.novaCreates = nil, true
	return &leaving
}

// makeVolumes serves all the calls at once, since an image takes long to copy.
func (l *Live) makeVolumes(ctx context.Context, call *Call, creates []*createCall, strict bool) error {
	makers, ctx := errgroup.WithContext(ctx)
	for _, o := range creates {
		if o.host == "" || len(o.placements) != 1 || l.Volumes == nil || !l.placesVolumes(o.placements[0]) {
			continue
		}
		name, _ := o.changes["name"].(string)
		request := MakeRequest{
			Call: call, ServerName: cmp.Or(name, o.request.Name), Devices: o.request.placedDevices(),
			Placement: o.placements[0], Strict: strict,
		}
		request.Placement.Pools = newVolumes(request.Placement)
		makers.Go(func() (err error) {
			o.made, err = l.Volumes.Make(ctx, request)
			return err
		})
	}
	return makers.Wait()
}

// abandon frees the claims and the volumes of calls that made no server.
func (l *Live) abandon(ctx context.Context, creates ...*createCall) {
	ctx, cancel := l.detach(ctx)
	defer cancel()
	for _, o := range creates {
		o.volumes().Discard(ctx)
		l.release(ctx, o.placements)
	}
}
