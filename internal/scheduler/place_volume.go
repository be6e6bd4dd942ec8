package scheduler

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/scheduler/claims"
	"github.com/berth/berth/internal/scheduler/decide"
	"github.com/berth/berth/internal/scheduler/pools"
)

// ServerAt is a server, and the host on which the cloud has it now, if that is known.
type ServerAt struct{ ID, Host string }

// ServerOf returns the id of the server whose boot expects a volume, or "".
func (s *Scheduler) ServerOf(req *PoolRequest) (id string, _ error) {
	err := s.Read(func(tx *claims.Tx) *Error {
		if expected := tx.Expecting(req); expected != nil {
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
		err = decide.OrNil(s.Start(ctx, place)())
	}
	if err != nil {
		return nil, err
	}
	return decision, nil
}

const guessWarning = "servers on several hosts expect such a volume under one request id, and Cinder did not see " +
	"the address of a compute host"

func placeVolume(tx *claims.Tx, chain *Chain, req *PoolRequest, server ServerAt) (*Decision, *Error) {
	var locality pools.Locality
	var expected *claims.Expectation
	if req.LocalTo != "" {
		locality = pools.Locality{Server: server.ID, Host: server.Host, Strict: true}
	} else if expected = tx.Expecting(req); expected != nil {
		if locality = tx.Redeem(expected); server.ID == locality.Server && server.Host != "" {
			locality.Host = server.Host // Nova may have taken an alternate.
		}
		if expected.Guessed && locality.Strict {
			return nil, decide.Errorf(NoValidHost, "volume %s is strict-local, but its server is not known: %s",
				req.VolumeID, guessWarning)
		}
	} else if req.AttachedFrom != "" {
		if h := tx.Snapshot().Locate(req.AttachedFrom, "").Host; h != nil {
			locality.Host = h.Name
		}
	}
	// A create comes again if it fails, and a rollout holds room before it has Cinder migrate.
	tx.FreeVolume(req.VolumeID, func(pool string) bool {
		return req.Operation == pools.Create || req.Operation == pools.Migrate && slices.Contains(req.Offered, pool)
	})
	decision, err := pools.Choose(tx.Snapshot(), chain, req, locality)
	if err != nil {
		return nil, err
	}
	placement := &decision.Placements[0]
	tx.HoldVolume(req.ProjectID, placement.Host, decide.PoolHold{PoolChoice: placement.Pools[0]})
	if expected != nil {
		if tx.Fulfil(expected, req.VolumeID, placement.Host); expected.Guessed {
			decision.Warnings = append(decision.Warnings, "the volume may not be server "+locality.Server+"'s: "+guessWarning)
		}
	}
	return decision, nil
}
