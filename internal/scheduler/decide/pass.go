package decide

import (
	"context"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
)

// pass is one look at all hosts, for one instance.
type pass struct {
	*Job
	*scratch
	// ctx cuts short each loop that asks about host after host. What the pass has found is then void.
	ctx      context.Context
	snapshot *hoststate.Snapshot
	storage  storagePlan
	// groupDisks is [Instance.GroupDisks].
	groupDisks []string
	// removals is kept only if the request wants verdicts.
	removals []removal
	// top is the best few hosts, in order, if weighing has found them on its way.
	top []ranked
	// rechecking says that the pass only looks at the hosts of an earlier choice.
	rechecking bool
	// sparesTopology leaves the filters of NUMA cells and devices to a count.
	sparesTopology bool
	// scored counts the terms whose scores are in the scratch.
	scored int
}

// removal is the hosts that one stage removed.
type removal struct {
	stage  string
	hosts  hoststate.Set
	reason func(*hoststate.Host) string
}

func (j *Job) newPass(snapshot *hoststate.Snapshot, instance Instance) *pass {
	j.req.InstanceID, j.req.GroupHosts = j.ids[instance.Nth], instance.GroupHosts
	memory := getScratch()
	memory.indexes, memory.terms = memory.indexes[:0], memory.terms[:0]
	memory.current = pass{Job: j, scratch: memory, snapshot: snapshot, groupDisks: instance.GroupDisks}
	return &memory.current
}

// filter leaves in p.left the hosts that may have the instance: of all, or only of some.
func (p *pass) filter(ctx context.Context, only []string) *Error {
	if err := p.applyFilters(ctx, only); err != nil {
		return err
	}
	if p.storage.prefers() {
		p.stage(StageLocality, p.storage.keepBestTier, p.storage.reason)
	}
	return p.ended()
}

// applyFilters is filter without the preference for hosts that hold the data.
func (p *pass) applyFilters(ctx context.Context, only []string) *Error {
	p.ctx = ctx
	if err := p.ended(); err != nil {
		return err
	}
	if err := p.bind(); err != nil {
		return err
	}
	p.counts = p.counts[:0]
	p.left.CopyFrom(p.snapshot.All())
	if p.rechecking = only != nil; p.rechecking {
		p.left.Clear()
		p.snapshot.AddNamed(&p.left, only)
	} else if p.ask.Hosts != nil || len(p.ask.IgnoreHosts)+len(p.ask.IgnoreSets) > 0 || p.req.Move {
		p.stage(StageCandidates, p.keepCandidates, func(*hoststate.Host) string { return "is ruled out by the request" })
	}
	if p.judgesCells() {
		p.keepCells()
	}
	p.candidates.CopyFrom(&p.left)
	for i := range p.bound {
		st := &p.bound[i]
		if !st.applies() || p.sparesTopology && st.judgesTopology() {
			p.stage(st.name, nil, nil)
			continue
		}
		var reason func(*hoststate.Host) string
		if p.wantsVerdicts() {
			reason = st.reason
		}
		p.stage(st.name, func(set *hoststate.Set) { st.narrow(p.ctx, p.snapshot, set) }, reason)
		if err := p.ended(); err != nil {
			return err
		}
		if failer, can := st.check.(filters.Failer); can && failer.Err() != nil {
			return pluginError(st.name, failer.Err())
		}
	}
	if p.storage = p.planStorage(); p.storage.needsTrait() {
		p.stage(StageAttach, p.storage.keepAttachable, p.storage.whyNotAttachable)
	}
	return p.ended()
}

func (p *pass) ended() *Error {
	if err := p.ctx.Err(); err != nil {
		return Ended(err)
	}
	return nil
}

// keepUntil is Snapshot.Keep for a test that may be slow. Once ctx has ended, no host passes.
func keepUntil(ctx context.Context, s *hoststate.Snapshot, set *hoststate.Set, passes func(*hoststate.Host) bool) {
	s.Keep(set, func(h *hoststate.Host) bool { return ctx.Err() == nil && passes(h) })
}

// quickPasser is a check that can tell of most hosts at once that they pass. It may remove some that pass too.
type quickPasser interface {
	KeepSureToPass(s *hoststate.Snapshot, set *hoststate.Set)
}

// fewToAsk is as many hosts as are asked one by one sooner than as a set.
const fewToAsk = 16

// keepQuickly is keepUntil, but asks only about the hosts that keepSure removes.
func keepQuickly(
	ctx context.Context, s *hoststate.Snapshot, set *hoststate.Set,
	keepSure func(*hoststate.Snapshot, *hoststate.Set), passes func(*hoststate.Host) bool,
) {
	if set.Len() <= fewToAsk {
		keepUntil(ctx, s, set, passes)
		return
	}
	var unsure hoststate.Set
	unsure.CopyFrom(set)
	keepSure(s, set)
	unsure.Subtract(set)
	keepUntil(ctx, s, &unsure, passes)
	for index := range unsure.All() {
		set.Add(index)
	}
}

func (p *pass) bind() *Error {
	if err := p.delegateNeeds(p.snapshot); err != nil {
		return err
	}
	p.bound = append(p.bound[:0], p.steps...)
	for i := range p.bound {
		if binder, can := p.bound[i].check.(filters.Binder); can {
			if err := p.interpret(&p.bound[i], binder.Bind(p.snapshot)); err != nil {
				return err
			}
		}
	}
	return nil
}

// stage narrows p.left and records what that did. narrow may be nil.
func (p *pass) stage(name string, narrow func(*hoststate.Set), reason func(*hoststate.Host) string) {
	in := p.remaining()
	if narrow == nil || in == 0 {
		p.counts = append(p.counts, FilterCount{Name: name, In: in, Out: in})
		return
	}
	if p.wantsVerdicts() {
		ctx := p.ctx
		removed := removal{stage: name, reason: func(h *hoststate.Host) string {
			if ctx.Err() != nil {
				return ""
			}
			return reason(h)
		}}
		removed.hosts.CopyFrom(&p.left)
		narrow(&p.left)
		removed.hosts.Subtract(&p.left)
		p.removals = append(p.removals, removed)
	} else {
		narrow(&p.left)
	}
	p.counts = append(p.counts, FilterCount{Name: name, In: in, Out: p.left.Len()})
}

func (p *pass) wantsVerdicts() bool {
	return !p.rechecking && (p.ask.Verdicts || p.ask.Explain || p.ask.Focus != nil)
}

func (p *pass) remaining() int {
	if len(p.counts) == 0 {
		return p.left.Len()
	}
	return p.counts[len(p.counts)-1].Out
}

func (p *pass) keepCandidates(set *hoststate.Set) {
	if p.ask.Hosts != nil {
		set.Clear()
		p.snapshot.AddNamed(set, p.ask.Hosts)
	} else if p.req.Move && p.ask.Final == nil {
		for _, index := range p.snapshot.HostsOf(nil, p.req.InstanceID) {
			set.Remove(index)
		}
	}
	for _, ignored := range p.ask.IgnoreSets {
		ignored.subtractFrom(set, p.snapshot)
	}
	for _, name := range p.ask.IgnoreHosts {
		if h := p.snapshot.Host(name); h != nil {
			set.Remove(h.Index)
		}
	}
}

func (st *step) applies() bool { return st.check != nil || st.refusal != nil }

func (st *step) narrow(ctx context.Context, s *hoststate.Snapshot, set *hoststate.Set) {
	if st.refusal != nil {
		set.Clear()
	} else if narrower, can := st.check.(filters.Narrower); can {
		narrower.Narrow(s, set)
	} else if quick, can := st.check.(quickPasser); can {
		keepQuickly(ctx, s, set, quick.KeepSureToPass, st.check.Passes)
	} else {
		keepUntil(ctx, s, set, st.check.Passes)
	}
}

func (st *step) reason(h *hoststate.Host) string {
	if st.refusal != nil {
		return st.refusal.Error()
	}
	return st.check.Reason(h)
}
