package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/locality"
)

// The statuses of a [locality.Verdict].
const (
	StatusQueued = "queued"
	StatusMoving = "moving"
	// StatusBusy is for what passes by itself: Nova or Cinder is at work, or cannot be read.
	StatusBusy         = "busy"
	StatusRollout      = "rollout"
	StatusBackoff      = "backoff"
	StatusDisabled     = "disabled"
	StatusOverridden   = "overridden"
	StatusTooLarge     = "too-large"
	StatusUnmovable    = "unmovable"
	StatusNoPool       = "no-pool"
	StatusAntiAffinity = "anti-affinity"
)

var (
	unloggedStatuses = []string{StatusQueued, StatusMoving, StatusBusy, StatusDisabled}
	allStatuses      = slices.Concat(unloggedStatuses, []string{
		StatusRollout, StatusBackoff, StatusOverridden, StatusTooLarge, StatusUnmovable, StatusNoPool, StatusAntiAffinity,
	})
)

func verdictf(status, format string, args ...any) locality.Verdict {
	return locality.Verdict{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// judge returns the move that brings a stray to its server, or a verdict against it. It reads the rollouts before
// the cloud, so that a server which a rollout has just brought back is not taken for one that is to stay away.
func (t *leader) judge(ctx context.Context, stray locality.Stray) (Move, locality.Verdict, error) {
	var c chooser
	var commitments *commitments
	if err := t.update(ctx, func() { c, commitments = t.chooser(t.all, nil), t.all.commitments() }); err != nil {
		return Move{}, locality.Verdict{}, err
	}
	if err := commitments.dropEnabled(t.Scheduler); err != nil {
		return Move{}, locality.Verdict{}, err
	}
	if verdict := commitments.forbids(stray, t.FollowPolicy()); verdict.Status != "" {
		return Move{}, verdict, nil
	}
	server, volume, verdict, err := t.readStray(ctx, stray)
	if err != nil || verdict.Status != "" {
		return Move{}, verdict, err
	}
	return c.followMove(ctx, &server, &volume)
}

// readStray reads both afresh. Its verdict is against a volume that has changed since the report, or cannot be migrated.
func (t *leader) readStray(
	ctx context.Context, stray locality.Stray,
) (server Server, v Volume, verdict locality.Verdict, err error) {
	at := placementOf(stray)
	if server, err = t.Cloud.Server(ctx, at.Server); err == nil {
		v, err = t.volumes.Volume(ctx, at.Volume)
	}
	switch why := whyNotMigrate(&v, []Server{server}); {
	case err != nil && !errors.Is(err, hoststate.ErrNotFound):
		return server, v, verdict, err
	case err != nil || server.Host != at.Host || v.Host != at.Pool || v.SizeGB != stray.Volume.SizeGB:
		verdict = verdictf(StatusBusy, "it or its server has changed since the report")
	case server.Busy != "":
		verdict = verdictf(StatusBusy, "waiting for its server: %s", server.Busy)
	case v.Multiattach:
		verdict = verdictf(StatusUnmovable, "it is a multiattach volume")
	case v.Busy != "" || !slices.Contains(v.AttachedTo, server.ID):
		verdict = verdictf(StatusBusy, "%s", cmp.Or(v.Busy, "Cinder does not show it as attached"))
	case server.Cold == "VERIFY_RESIZE":
		verdict = verdictf(StatusBusy, "its server's move is yet to be confirmed")
	case why != "":
		verdict = verdictf(StatusUnmovable, "%s", why)
	}
	return server, v, verdict, nil
}

// followMove takes a volume that can be migrated to its server's host, or gives a verdict against that.
func (c chooser) followMove(
	ctx context.Context, server *Server, v *Volume,
) (move Move, verdict locality.Verdict, _ error) {
	var open, listed bool
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		open, listed = factsOf(s.Host(server.Host)).inService(), s.Locate(v.Host, v.Cluster).Pool != nil
	}); err != nil {
		return move, verdict, err
	}
	switch {
	case !open:
		return move, verdictf(StatusNoPool, "its server's host %s is disabled or down", server.Host), nil
	case !listed: // Cinder would accept the migration, and nothing would carry it out.
		return move, verdictf(StatusUnmovable, "Cinder does not list its pool %s, so that may be down", v.Host), nil
	}
	peers, err := c.peersOf(ctx, server)
	if err != nil {
		return move, verdict, err
	}
	moves, err := c.volumeMoves(ctx, server.ID, []Volume{*v}, peers, server.Host)
	switch peer := peers.dataOn[server.Host]; {
	case refused(err):
		return move, verdictf(StatusNoPool, "%v", err), nil
	case peer != "":
		return move, verdictf(StatusAntiAffinity, "%s holds a volume of %s, which is in its server's anti-affinity group",
			server.Host, peer), nil
	}
	return append(moves, move)[0], verdict, err
}
