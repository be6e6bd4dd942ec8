package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// Shim answers the filter and weigher that run inside nova-scheduler. What they
// would otherwise have to judge is judged here. docs/nova-shim.md has the protocol.
type Shim struct {
	Placer Placer
	// View is [scheduler.Scheduler.View].
	View func(read func(*hoststate.Snapshot)) error
	// Compared is told one of ShadowOutcomes for each question in shadow mode.
	Compared func(outcome string)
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
	// NovaChoice is set in shadow mode, where nothing is claimed.
	NovaChoice string `json:"nova_choice"`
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
func (s Shim) Mount(router *Router) { router.Operator.Post("/v1/nova/select", Handle(s.post)) }

func (s Shim) post(w http.ResponseWriter, r *http.Request) error {
	var q shimQuestion
	if err := Decode(r, &q); err != nil {
		return err
	}
	if err := q.check(); err != nil {
		return err
	}
	Note(r.Context(), slog.String("instance", clip(q.Request.InstanceIDs[0])))
	ask := s.choose
	if q.NovaChoice != "" {
		ask = s.compare
	}
	answer, err := ask(r.Context(), &q)
	if err != nil {
		return err
	}
	if len(answer.Preferred) > 0 {
		Note(r.Context(), slog.String("host", answer.Preferred[0]))
	}
	WriteJSON(w, http.StatusOK, answer)
	return nil
}

func (q *shimQuestion) check() *Error {
	switch {
	case len(q.Request.InstanceIDs) != 1:
		return Invalid("request.instance_ids", "must have one id")
	case len(q.Request.Hosts) == 0:
		return Invalid("request.hosts", "must list Nova's candidates")
	}
	return cmp.Or(checkName("nova_choice", q.NovaChoice), q.Request.check())
}

func (q *shimQuestion) hint(name string) string {
	if values := q.Request.Hints[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// fromBootAPI says that Berth has placed this boot already.
func (q *shimQuestion) fromBootAPI() bool {
	return !q.Request.Move && q.hint(scheduler.HintClaim) != ""
}

func (q *shimQuestion) strictLocal() bool {
	ofFlavor := string(q.Request.Flavor.ExtraSpecs["berth:data_locality"])
	return cmp.Or(q.hint(hoststate.HintLocality), ofFlavor) == string(hoststate.StrictLocal)
}

// asksForLocality says that a boot must fail rather than go ahead without Berth.
func (q *shimQuestion) asksForLocality() bool {
	_, volume := q.Request.Hints[hoststate.HintVolume]
	_, mode := q.Request.Hints[hoststate.HintLocality]
	return !q.Request.Move && (volume || mode || q.strictLocal())
}

// choose claims a shortlist, unless the question is in shadow mode.
func (s Shim) choose(ctx context.Context, q *shimQuestion) (*shimAnswer, error) {
	answer, _, err := s.decide(ctx, q)
	return answer, err
}

// decide also returns the decision, if hosts were chosen.
func (s Shim) decide(ctx context.Context, q *shimQuestion) (*shimAnswer, *scheduler.Decision, error) {
	if q.NewVolumes && q.strictLocal() && !q.Request.Move && !q.fromBootAPI() {
		return &shimAnswer{Refusal: "Cinder chooses where a new volume goes, so it cannot be strict-local: create the volume first, or boot through Berth"}, nil, nil
	}
	known, exclusive, err := s.survey(q)
	if err != nil {
		return nil, nil, err
	}
	if !known && !q.asksForLocality() {
		return &shimAnswer{Passed: q.Request.Hosts, Warnings: []string{"Berth knows none of the candidates, so Nova chooses"}}, nil, nil
	}
	q.Request.Shortlist, q.Request.Replace, q.Request.Verdicts = true, true, true
	decision, err := s.Placer.Schedule(ctx, &q.Request)
	if refused, is := errors.AsType[*scheduler.Error](err); is &&
		(refused.Code == scheduler.NoValidHost || refused.Code == scheduler.BadRequest && q.asksForLocality()) {
		return &shimAnswer{Refusal: refused.Public}, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return q.answer(decision, exclusive || q.Random), decision, nil
}

// survey reports whether Berth has any of the candidates, as it has no Ironic
// node, and whether the instance's group leaves no room for a second choice.
func (s Shim) survey(q *shimQuestion) (known, exclusive bool, err error) {
	err = s.View(func(cloud *hoststate.Snapshot) {
		known = slices.ContainsFunc(q.Request.Hosts, func(name string) bool { return cloud.Host(name) != nil })
		if id := q.hint(hoststate.HintGroup); id != "" {
			group := cloud.Group(id)
			exclusive = group == nil || group.Policy == hoststate.Affinity || group.Policy == hoststate.AntiAffinity
		}
	})
	return known, exclusive, err
}

// answer lets through every host that may have the instance, so that Nova has
// somewhere to go if its own claim fails. With heldOnly it lets through only
// what is held; never in a batch, whose later instances get only what passed.
func (q *shimQuestion) answer(decision *scheduler.Decision, heldOnly bool) *shimAnswer {
	placement := &decision.Placements[0]
	answer := &shimAnswer{Preferred: append([]string{placement.Host}, placement.Alternates...), Warnings: decision.Warnings}
	switch {
	case heldOnly && !q.Batch:
		answer.Passed = placement.Held
	case decision.Replayed && q.Batch && !decision.Strict:
		answer.Passed = q.Request.Hosts
	case decision.Replayed:
		answer.Passed = answer.Preferred
	default:
		for _, verdict := range decision.Hosts {
			if verdict.Passed || verdict.RejectedBy == scheduler.StageLocality {
				answer.Passed = append(answer.Passed, verdict.Name)
			}
		}
	}
	return answer
}
