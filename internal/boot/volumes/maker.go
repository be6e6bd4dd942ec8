package volumes

import (
	"context"
	"log/slog"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/support/requestid"
)

// Scheduler is what the package needs of a [scheduler.Scheduler].
type Scheduler interface {
	Amend(ctx context.Context, instanceID string, amendment scheduler.Amendment) error
	Release(ctx context.Context, instanceID string) error
	View(see func(*hoststate.Snapshot)) error
}

// Options are all required.
type Options struct {
	Cloud     Cloud
	Catalog   hoststate.Catalog
	Scheduler Scheduler
	Store     store.Store
	Log       *slog.Logger
	// Wait bounds the making of one server's volumes.
	Wait time.Duration
	// BootTimeout bounds a whole boot.
	BootTimeout time.Duration
	// SweepInterval is the pause between checks of undecided boots.
	SweepInterval time.Duration
}

// Maker is a [boot.VolumeMaker]. It is safe for concurrent use.
type Maker struct {
	Options
	records records
}

// New returns a maker. Its Run must run, on this replica or another.
func New(options Options) *Maker {
	return &Maker{Options: options, records: newRecords(options.Store)}
}

// Make creates the volumes and waits until they are available. If they cannot
// be had on the host, a boot that is not strict leaves them to Nova.
func (m *Maker) Make(ctx context.Context, request boot.MakeRequest) (boot.MadeVolumes, error) {
	b := &batch{
		Maker: m, request: request, ids: map[int]string{},
		log: m.Log.With("request_id", requestid.RequestID(ctx), "claim", request.Placement.InstanceID),
		// Nova may go on with a call for a while after Berth has given up on it.
		record: record{
			Claim: request.Placement.InstanceID, ProjectID: request.Call.ProjectID,
			Deadline: time.Now().Add(2 * m.BootTimeout),
		},
	}
	err := b.make(ctx)
	if err == nil {
		return b, nil
	}
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.BootTimeout)
	defer cancel()
	b.Discard(cleanup)
	if fault, final := faultOf(err); final || request.Strict || ctx.Err() != nil {
		return nil, fault
	}
	b.log.WarnContext(ctx, "new volumes are left to Nova, and may not be on their server's host", "error", err)
	for _, choice := range request.Placement.Pools {
		b.amend(ctx, scheduler.CreatedVolume{Volume: choice.Volume, Elsewhere: true})
	}
	return nil, nil //nolint:nilnil // The VolumeMaker's answer for "left to Nova".
}
