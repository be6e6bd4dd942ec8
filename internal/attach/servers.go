package attach

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/berth/berth/internal/support/wait"
)

const (
	// busyTimeout is how long a step waits for Nova to end earlier work on its volume.
	busyTimeout = 30 * time.Second
	pollPause   = 500 * time.Millisecond
)

// Servers is the [Executor] for Nova's servers. Nova takes one request at a time
// for a server and has no bulk call, so steps run one by one, each with its own
// caller's token.
type Servers struct {
	Nova   Nova
	Cinder Cinder
	Log    *slog.Logger
}

// Execute implements [Executor].
func (s Servers) Execute(ctx context.Context, server string, steps []*Step) {
	for _, step := range steps {
		step.Undone = slices.DeleteFunc(step.Undone, func(attach *Step) bool {
			if s.wouldAttach(attach.traced(ctx), attach.Request) {
				return false
			}
			s.Execute(ctx, server, []*Step{attach}) // For Nova's own refusal.
			return true
		})
		s.Execute(ctx, server, step.Finish(s.run(step.traced(ctx), step)))
	}
}

// attempts is what a step has tried so far.
type attempts struct{ count, idleRefusals int }

// refusedIdleBefore notes that Nova refused although the volume was not busy, and reports
// whether that has happened before: the first time, it may only just have become idle.
func (a *attempts) refusedIdleBefore() bool {
	a.idleRefusals++
	return a.idleRefusals > 1
}

func (s Servers) run(ctx context.Context, step *Step) Outcome {
	try := s.attach
	if step.Action == Detach {
		try = s.detach
	}
	for past, deadline := new(attempts), time.Now().Add(busyTimeout); ; past.count++ {
		outcome, again, err := try(ctx, step, past)
		if err != nil {
			// The cause names addresses, and the caller may be a tenant.
			s.Log.WarnContext(ctx, "no answer from Nova about a volume", "server", step.Target.Name, "error", err)
			return failed(failuref(http.StatusServiceUnavailable, codeUnavailable,
				"Nova did not answer; it is safe to send the request again."))
		}
		if !again || time.Now().After(deadline) || !wait.Sleep(ctx, pollPause) {
			return outcome
		}
	}
}

// attach turns Nova's "already attached" into success if the volume is on this
// server as asked, and stays. Nova says so only after it has authorised the call.
func (s Servers) attach(ctx context.Context, step *Step, past *attempts) (_ Outcome, again bool, _ error) {
	reply, err := s.Nova.Call(ctx, step.synchronous(), http.MethodPost, "", step.Nova.body(step.VolumeID))
	if err != nil {
		return Outcome{}, false, err
	}
	if !reply.refuses(http.StatusBadRequest, "already attached") {
		return reply.outcome(), false, nil
	}
	inFull := *step.Request
	inFull.Nova.Version = sinceDeleteFlag
	shown, err := s.Nova.Call(ctx, &inFull, http.MethodGet, step.VolumeID, nil)
	if err != nil {
		return Outcome{}, false, err
	}
	volume, existing := s.volume(ctx, step.Request), mappingIn(shown.Body)
	switch {
	case volume.is("detaching"):
		return reply.outcome(), true, nil
	case volume.is("available"): // Nova forgets a detached volume a moment after Cinder does.
		return reply.outcome(), !past.refusedIdleBefore() || shown.Status == http.StatusOK, nil
	case shown.Status == http.StatusOK && volume.is("reserved", "attaching", "in-use") &&
		existing.grants(mappingIn(step.Nova.body(""))):
		return Outcome{Saved: Already, Device: existing.Device}, false, nil
	}
	return reply.outcome(), false, nil
}

// detach waits for an attach that Nova has not finished, and joins a detach that
// it has begun. Both of the refusals that it reads come after Nova's policy check.
func (s Servers) detach(ctx context.Context, step *Step, past *attempts) (_ Outcome, again bool, _ error) {
	reply, err := s.Nova.Call(ctx, step.Request, http.MethodDelete, step.VolumeID, nil)
	switch {
	case err != nil:
		return Outcome{}, false, err
	case reply.refuses(http.StatusNotFound, "is not attached") && (len(step.Undone) > 0 || past.count > 0):
		return Outcome{Saved: Already}, false, nil
	case !reply.refuses(http.StatusBadRequest, "Invalid volume"):
		return reply.outcome(), false, nil
	}
	volume := s.volume(ctx, step.Request)
	if volume.is("detaching") && !volume.Multiattach { // Else it may be leaving another server.
		return Outcome{Saved: Already}, false, nil
	}
	return reply.outcome(), volume.is("reserved", "attaching", "detaching") ||
		volume.is("in-use", "available") && !past.refusedIdleBefore(), nil
}

// volume has no status if it cannot be read, which leaves Nova's answer standing.
func (s Servers) volume(ctx context.Context, request *Request) Volume {
	volume, err := s.Cinder.Volume(ctx, request.Caller, request.VolumeID)
	if err != nil {
		return Volume{}
	}
	return volume
}

// wouldAttach asks whether an attach would be accepted, and changes nothing. Nova
// checks the body, its policy, and the server's lock and state before it looks for
// the volume, so the same request for a volume that cannot exist is a dry run.
func (s Servers) wouldAttach(ctx context.Context, request *Request) bool {
	volume := s.volume(ctx, request)
	if !volume.attachable() || volume.Multiattach && request.Nova.Version < sinceMultiattach {
		return false
	}
	absent := uuid.Nil.String()
	reply, err := s.Nova.Call(ctx, request, http.MethodPost, "", request.Nova.body(absent))
	return err == nil && reply.refuses(http.StatusNotFound, absent)
}
