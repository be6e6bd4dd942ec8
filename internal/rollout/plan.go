package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/internal/scheduler"
)

// Plan is what a rollout would do if it ran alone, now, and every host took as long.
type Plan struct {
	Action Action `json:"action"`
	Budget int    `json:"budget"`
	Waves  []Wave `json:"waves"`
	// CopyGB adds up the moves: memory, local disks and volumes.
	CopyGB float64 `json:"copy_gb"`
	// Fits says that every server and volume that is to move can, and has a place.
	Fits bool `json:"fits"`
	// Problems would each stop a host. Warnings would not.
	Problems []Remark `json:"problems"`
	Warnings []Remark `json:"warnings"`
}

// Wave is the hosts, or in a repair the servers, that have slots together.
type Wave struct {
	Hosts   []string `json:"hosts"`
	Moves   []Move   `json:"moves"`
	Returns []Move   `json:"returns"`
}

// Remark is about one host, or in a repair one server.
type Remark struct {
	Host    string `json:"host"`
	Message string `json:"message"`
	// ID is the server or volume in question, and Remedies the choices for it that would let the host go on.
	ID       string   `json:"id,omitempty"`
	Remedies []Choice `json:"remedies,omitempty"`
}

// dryRun runs the rules and the choices of a rollout on a simulation of the cloud.
type dryRun struct {
	*Engine
	r     *rollout
	cloud *simulation
	plan  Plan
	// unused has the ids in the choices that have not been met yet.
	unused map[string]Choice
	// The rest is for Kubernetes. checks counts the questions to the API server, others has
	// the hosts of the other rollouts, and inVain is as from evictedInVain.
	checks int
	others chooser
	inVain map[string]string
}

// Plan changes nothing, and goes on past a host that would fail.
func (e *Engine) Plan(ctx context.Context, spec Spec) (*Plan, error) {
	var planning chan struct{}
	if err := e.with(ctx, func(t *leader) error { planning = t.planning; return nil }); err != nil {
		return nil, err
	}
	select {
	case planning <- struct{}{}:
		defer func() { <-planning }()
	case <-ctx.Done():
		return nil, refuse(scheduler.Unavailable, "other plans took until the request's time was up")
	}
	r, f, err := e.draft(ctx, spec)
	if err != nil {
		return nil, err
	}
	p := &dryRun{
		Engine: e, r: r, plan: Plan{Action: spec.Action, Budget: r.Budget, Fits: true}, unused: maps.Clone(spec.Choices),
	}
	if err := e.with(ctx, func(t *leader) error { p.noteOtherRollouts(t.all); return nil }); err != nil {
		return nil, err
	}
	if err := p.run(ctx, f); err != nil {
		return nil, unavailable(err)
	}
	p.review()
	p.cloud = nil // The check makes a copy of its own, and need not hold both.
	p.checkHeadroom(ctx)
	return &p.plan, nil
}

// noteOtherRollouts notes what the other rollouts mean for this one.
func (p *dryRun) noteOtherRollouts(all rollouts) {
	if err := all.admits(p.r); err != nil {
		p.warn("", "it cannot be started yet: %v", err)
	}
	p.others, p.inVain = p.Engine.chooser(all, &p.r.Spec), all.evictedInVain(p.r.CreatedAt)
	for _, it := range p.r.items {
		for _, other := range all.leftOut(it) {
			it.inherit(other)
		}
	}
}

func (p *dryRun) run(ctx context.Context, f *facts) (err error) {
	spec := &p.r.Spec
	if p.cloud, err = p.simulate(ctx, len(p.r.items)); err != nil {
		return err
	}
	if spec.Action.runsHook() && (!f.hook || spec.Join && !f.joinHook) {
		p.problem("", "rollout.hook, or for join rollout.join_hook, is not set in Berth's configuration")
	}
	if _, evicts := p.Cloud.(Evictor); evicts && firstStep[spec.Action] == Draining {
		p.warn("", "kube-scheduler places evicted pods, so whether they all fit is not checked")
	}
	f.hook, f.joinHook, f.simulated = true, true, map[string]hostFacts{}
	p.r.State, spec.MaxFailures = Running, new(MaxNames+1)
	for {
		err := f.view(p.cloud.sandbox.Scheduler, func() { advance(rollouts{p.r}, f, p.r.CreatedAt) })
		wave := p.r.slotHolders()
		if err != nil || len(wave) == 0 {
			return err
		}
		if err := p.runWave(ctx, wave, f); err != nil {
			return err
		}
	}
}

// review adds what the rules have said of the hosts.
func (p *dryRun) review() {
	for _, it := range p.r.items {
		switch {
		case it.Step == AwaitingSlot:
			p.problem(it.Name, "would get no slot: %s", it.waitsFor())
		case it.Step == StepFailed:
			p.problem(it.Name, "%s", it.Error)
		case it.TakenAt.IsZero():
			p.warn(it.Name, "is in service already")
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.unused)) {
		p.warn("", "choices names %.80q, which is no server or volume that the rollout affects", id)
	}
}

func (p *dryRun) problem(host, format string, args ...any) {
	p.plan.Problems = append(p.plan.Problems, Remark{Host: host, Message: fmt.Sprintf(format, args...)})
}

func (p *dryRun) warn(host, format string, args ...any) { p.warnOf(host, "", format, args...) }

// warnOf warns of the server or volume with that id.
func (p *dryRun) warnOf(host, id, format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, Remark{Host: host, ID: id, Message: fmt.Sprintf(format, args...)})
}

func (p *dryRun) chooser() chooser {
	c := p.Engine.chooser(rollouts{p.r}, &p.r.Spec)
	c.scheduler, c.cloud = p.cloud.sandbox.Scheduler, p.cloud
	return c
}

func (p *dryRun) runWave(ctx context.Context, items []*item, f *facts) error {
	var wave Wave
	var moves [][]Move
	for _, it := range items {
		var err error
		switch it.Step {
		case Draining:
			err = p.drain(ctx, it)
		case Posting:
			if err = checkEmpty(ctx, p.cloud, it.Hosts); refused(err) {
				p.problem(it.Name, "%v", err)
				err = nil
			}
		case Moving:
			wave.Hosts = append(wave.Hosts, it.Name)
			if it.Planned != nil {
				err = p.rebalance(ctx, it)
			} else {
				err = p.repair(ctx, it)
			}
		default:
		}
		if err != nil {
			return err
		}
		wave.Hosts, moves = append(wave.Hosts, it.Hosts...), append(moves, it.Moves)
	}
	wave.Moves = slices.Concat(moves...)
	for _, it := range items {
		it.setStep(StepSucceeded)
		if err := p.reopen(ctx, it, f); err != nil {
			return err
		}
	}
	for _, it := range items {
		moved := len(it.Moves)
		if err := p.bringBack(ctx, it); err != nil {
			return err
		}
		wave.Returns = append(wave.Returns, it.Moves[moved:]...)
		// The plan has them now, and later hosts need only those that may return.
		it.Moves = slices.Clone(slices.DeleteFunc(it.Moves, func(m Move) bool { return m.Homes == nil && m.Group == "" }))
	}
	p.plan.Waves = append(p.plan.Waves, wave)
	return ctx.Err()
}

// reopen gives a machine's hosts the state that the rollout would leave them in.
func (p *dryRun) reopen(ctx context.Context, it *item, f *facts) error {
	action := p.r.Spec.Action
	for _, host := range it.Hosts {
		enabled := action != Drain
		if enabled && action != Add && !slices.Contains(it.WasEnabled, host) {
			services, err := p.Cloud.Services(ctx, host)
			if err != nil {
				return err
			}
			if len(services) > 0 && !services[0].Enabled && !it.mayEnable(services[0], services[0]) {
				enabled = false
				p.warn(it.Name, "%s", describeService(services))
			}
		} else if action == Restore && len(it.Stopped)+len(it.Inherited) == 0 {
			p.warn(it.Name, "is in service already")
		}
		f.simulated[host] = hostFacts{known: true, up: true, enabled: enabled}
		p.cloud.sandbox.SetEnabled(host, enabled)
	}
	for _, server := range it.Stopped {
		if action != Drain {
			p.warn(it.Name, "%s would be started", server)
		}
	}
	return nil
}
