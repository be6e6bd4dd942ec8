package scheduler

import (
	"cmp"
	"context"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
)

// PlaceVolumes chooses pools for existing volumes that are to move together, on the first
// of some hosts that has room. It claims nothing.
func (s *Scheduler) PlaceVolumes(
	ctx context.Context, volumes []hoststate.Volume, hosts []string,
) (pools []string, _ error) {
	asked, err := s.withTypes(ctx, volumes...)
	if err != nil {
		return nil, err
	}
	failed := s.Read(func(tx *claims.Tx) *Error {
		var why string
		for _, name := range hosts {
			if h := tx.Snapshot().Host(name); h != nil && h.Up {
				holds, whyNot := decide.PoolsFor(tx.Snapshot(), s.chain.Load(), h, asked)
				for _, hold := range holds {
					pools = append(pools, hold.Pool)
				}
				if why = cmp.Or(why, name+" "+whyNot); pools != nil {
					return nil
				}
			}
		}
		for _, name := range hosts {
			if h := tx.Snapshot().Host(name); h == nil || !h.Up {
				continue
			} else if holds, _ := decide.PoolsFor(tx.Snapshot(), s.chain.Load(), withoutHolds(h), asked); holds == nil {
				continue
			}
			if arriving := tx.VolumeArrivingOn(name); arriving != "" { // It may count twice until then.
				return decide.Errorf(Unavailable, "waiting for the pools to report volume %s", arriving)
			}
		}
		return decide.Errorf(NoValidHost, "no pool takes volume %s: %s",
			volumes[0].ID, cmp.Or(why, "no other host is in service"))
	})
	return pools, decide.OrNil(failed)
}

// withoutHolds returns a host's pools as they were reported.
func withoutHolds(h *hoststate.Host) *hoststate.Host {
	bare := &hoststate.Host{}
	for _, pool := range h.Pools {
		reported := *pool
		reported.HeldGB, reported.HeldDataGB = 0, 0
		bare.Pools = append(bare.Pools, &reported)
	}
	return bare
}

// HoldVolume claims room in a pool for a volume that is about to move there, as a move under the volume's id.
func (s *Scheduler) HoldVolume(ctx context.Context, volume hoststate.Volume, pool string) error {
	asked, err := s.withTypes(ctx, volume)
	if err = cmp.Or(err, s.Ready()); err != nil {
		return err
	}
	return decide.OrNil(s.Do(ctx, func(tx *claims.Tx) *Error {
		if at := tx.Snapshot().Locate(pool, ""); at.Host != nil && at.Pool != nil {
			onlyThatPool := &hoststate.Host{Pools: []*hoststate.Pool{at.Pool}}
			if holds, _ := decide.PoolsFor(tx.Snapshot(), s.chain.Load(), onlyThatPool, asked); holds != nil {
				tx.HoldPool(at.Host.Name, holds[0])
				return nil
			}
		}
		return decide.Errorf(NoValidHost, "%s no longer has room for volume %s", pool, volume.ID)
	}))
}

func (s *Scheduler) withTypes(
	ctx context.Context, volumes ...hoststate.Volume,
) (asked []hoststate.VolumeRequest, err error) {
	for _, volume := range volumes {
		request := hoststate.VolumeRequest{ID: volume.ID, Existing: &volume}
		if volume.Type != "" {
			if request.Type, err = s.options.Catalog.VolumeType(ctx, volume.Type); err != nil {
				return nil, err
			}
		}
		asked = append(asked, request)
	}
	return asked, nil
}
