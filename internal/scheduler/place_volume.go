package scheduler

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// ServerAt is a server, and the host on which the cloud has it now, if that is known.
type ServerAt struct{ ID, Host string }

// ServerOf returns the id of the server whose boot expects a volume, or "".
func (s *Scheduler) ServerOf(req *PoolRequest) (id string, _ error) {
	err := s.Read(func(tx *claims.Tx) *Error {
		if earlier := tx.EarlierAttempt(req); earlier != nil {
			id = earlier.Server
		} else if expected := tx.Expecting(req); expected != nil {
			id = expected.Boot.InstanceID
		}
		return nil
	})
	return id, decide.OrNil(err)
}

// PlaceVolume chooses a pool for one of Cinder's operations, and holds the room under the volume's id.
// server is that of the request's hint, or else the one that [Scheduler.ServerOf] named.
func (s *Scheduler) PlaceVolume(ctx context.Context, req *PoolRequest, server ServerAt) (decision *Decision, err error) {
	if err := s.Ready(); err != nil {
		return nil, err
	}
	place := func(tx *claims.Tx) (err *Error) {
		decision, err = placeVolume(tx, s.chain.Load(), req, server)
		return err
	}
	if req.Shadow {
		err = decide.OrNil(s.Try(place))
	} else {
		err = decide.OrNil(s.Do(ctx, place))
	}
	if err != nil {
		return nil, err
	}
	return decision, nil
}

func placeVolume(tx *claims.Tx, chain *Chain, req *PoolRequest, server ServerAt) (*Decision, *Error) {
	var expected *claims.Expectation
	forBoot := tx.EarlierAttempt(req)
	if forBoot == nil && req.LocalTo == "" {
		if expected = tx.Expecting(req); expected != nil {
			forBoot = new(tx.BeginVolume(expected))
		}
	}
	// A create comes again if it fails, and a rollout holds room before it has Cinder migrate.
	tx.FreeVolume(req.VolumeID, func(pool string) bool {
		return req.Operation == pools.Create || req.Operation == pools.Migrate && slices.Contains(req.Offered, pool)
	})
	decision, err := pools.Choose(tx.Snapshot(), chain, req, localityOf(tx.Snapshot(), req, forBoot, server))
	if err != nil {
		return nil, err
	}
	placement := &decision.Placements[0]
	tx.HoldVolume(req.ProjectID, placement.Host, decide.PoolHold{PoolChoice: placement.Pools[0]}, forBoot)
	if expected != nil {
		tx.FinishVolume(expected, req.VolumeID, placement.Host)
	}
	return decision, nil
}

func localityOf(
	s *hoststate.Snapshot, req *PoolRequest, forBoot *pools.Locality, server ServerAt,
) (locality pools.Locality) {
	switch {
	case req.LocalTo != "":
		locality = pools.Locality{Server: server.ID, Host: server.Host, Strict: true}
	case forBoot != nil:
		if locality = *forBoot; locality.Host != "" && server.ID == locality.Server {
			locality.Host = cmp.Or(server.Host, locality.Host) // Nova may have taken an alternate.
		}
	case req.AttachedFrom != "":
		if h := s.Locate(req.AttachedFrom, "").Host; h != nil {
			locality.Host = h.Name
		}
	}
	return locality
}
