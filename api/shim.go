package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

// Shim answers the filter and weigher that run inside nova-scheduler. It only
// encodes the plan. docs/nova-shim.md has the protocol.
type Shim struct {
	Placer Placer
	// View is [scheduler.Scheduler.View].
	View func(read func(*hoststate.Snapshot)) error
	// Compared is told one of ShadowOutcomes for each question in shadow mode.
	Compared func(outcome string)
	// Decisions, unless nil, is told of the failures that the scheduler does not see.
	Decisions *decisions.Log
}

// shimQuestion is one instance, with Nova's candidates as Request.Hosts.
type shimQuestion struct {
	Request ScheduleRequest `json:"request"`
	// Batch says that more instances will be placed among the hosts that pass.
	Batch bool `json:"batch"`
	// Random says that Nova draws among its best hosts, whatever their order.
	Random bool `json:"random"`
	// NewVolumes says that Nova will have Cinder create volumes.
	NewVolumes bool `json:"new_volumes"`
	// ToCreate describes them. Cinder gets the global request id that the question came with.
	ToCreate []volumeToCreate `json:"volumes_to_create"`
	// NovaChoice is set in shadow mode, where nothing is claimed.
	NovaChoice string `json:"nova_choice"`
}

type volumeToCreate struct {
	SizeGB     uint32 `json:"size_gb"`
	Type       string `json:"volume_type"`
	ImageID    string `json:"image_id"`
	SnapshotID string `json:"snapshot_id"`
}

type shimAnswer struct {
	// Passed are the hosts that Nova may use, and Preferred those it should, best first.
	Passed    []string `json:"passed"`
	Preferred []string `json:"preferred"`
	// Refusal is why none passed. Nova shows it to the tenant.
	Refusal  string   `json:"refusal,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Shadow is one of ShadowOutcomes.
	Shadow string `json:"shadow,omitempty"`
}

// Mount adds the route.
func (s Shim) Mount(router *Router) { router.Operator.Post("/v1/nova/select", handleJSON(s.post)) }

func (s Shim) post(r *http.Request) (any, error) {
	var q shimQuestion
	if err := Decode(r, &q); err != nil {
		return nil, err
	}
	ctx, began := r.Context(), time.Now()
	answer, err := s.answer(ctx, &q)
	if s.Decisions != nil && q.NovaChoice == "" && len(q.Request.InstanceIDs) == 1 && q.Request.Flavor != nil {
		s.recordFailure(ctx, began, &q, answer, err)
	}
	if err != nil {
		return nil, err
	}
	if len(answer.Preferred) > 0 {
		Note(ctx, slog.String("host", answer.Preferred[0]))
	}
	if q.Request.Move { // Nova tells nobody that a move parts a server from its data.
		for _, warning := range answer.Warnings {
			slog.WarnContext(ctx, warning, "instance", clip(q.Request.InstanceIDs[0]))
		}
	}
	return answer, nil
}

func (s Shim) answer(ctx context.Context, q *shimQuestion) (*shimAnswer, error) {
	if err := q.check(); err != nil {
		return nil, err
	}
	Note(ctx, slog.String("instance", clip(q.Request.InstanceIDs[0])))
	if q.NovaChoice != "" {
		return s.compare(ctx, q)
	}
	answer, _, err := s.decide(ctx, q)
	return answer, err
}

// recordFailure notes an error that came before the scheduler was asked, and a multi-create that fails here.
func (s Shim) recordFailure(ctx context.Context, began time.Time, q *shimQuestion, answer *shimAnswer, err error) {
	var why string
	if err != nil {
		failure := AsError(err)
		if s.Decisions.Fail(failure.Outcome(ctx, began, q.Request.convert())); q.demandsLocality() {
			why = failure.Message // Any other boot may go on without Berth.
		}
	} else {
		why = answer.Refusal
	}
	if q.Batch && why != "" {
		s.Decisions.FailBatch(requestid.RequestID(ctx), q.Request.ProjectID, q.Request.InstanceIDs[0], why)
	}
}

func (q *shimQuestion) demandsLocality() bool {
	return scheduler.DemandsLocality(&q.Request.convert().Request)
}

func (q *shimQuestion) check() *Error {
	switch {
	case len(q.Request.InstanceIDs) != 1:
		return Invalid("request.instance_ids", "must have one id")
	case len(q.Request.Hosts) == 0:
		return Invalid("request.hosts", "must list Nova's candidates")
	}
	for i, v := range q.ToCreate {
		field := item("volumes_to_create", i)
		err := cmp.Or(checkName(field, v.Type), checkName(field, v.ImageID), checkName(field, v.SnapshotID))
		if err != nil {
			return err
		}
	}
	return cmp.Or(checkName("nova_choice", q.NovaChoice), q.Request.check())
}

// decide claims a shortlist, unless the question is in shadow mode. It also returns the plan, if hosts were chosen.
func (s Shim) decide(ctx context.Context, q *shimQuestion) (*shimAnswer, *scheduler.Decision, error) {
	known := false
	if err := s.View(func(cloud *hoststate.Snapshot) {
		known = slices.ContainsFunc(q.Request.Hosts, func(name string) bool { return cloud.Host(name) != nil })
	}); err != nil {
		return nil, nil, err
	}
	if !known && !q.demandsLocality() { // They may be Ironic's nodes.
		const warning = "Berth knows none of the candidates, so Nova chooses"
		return &shimAnswer{Passed: q.Request.Hosts, Warnings: []string{warning}}, nil, nil
	}
	plan, err := s.Placer.schedule(ctx, &q.Request, func(r *scheduler.Request) {
		r.Chooser, r.Batch, r.CinderPlaces, r.Replace, r.Verdicts = scheduler.InOrder, q.Batch, q.NewVolumes, true, true
		r.GlobalRequestID = requestid.RequestID(ctx)
		for _, v := range q.ToCreate {
			r.NewVolumes = append(r.NewVolumes, hoststate.VolumeRequest{
				SizeGB: float64(v.SizeGB), TypeName: v.Type, ImageID: v.ImageID, SnapshotID: v.SnapshotID,
			})
		}
		if q.Random {
			r.Chooser = scheduler.AtRandom
		}
	})
	if refused, is := errors.AsType[*scheduler.Error](err); is &&
		(refused.Code == scheduler.NoValidHost || refused.Code == scheduler.BadRequest && q.demandsLocality()) {
		return &shimAnswer{Refusal: texts.OneLine(refused.Public)}, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return &shimAnswer{Passed: plan.Allowed, Preferred: plan.Placements[0].Preferred(), Warnings: plan.Warnings}, plan, nil
}
