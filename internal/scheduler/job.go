package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/weighers"
)

// job is a request with everything looked up and every plugin prepared, so that
// placing it needs no I/O.
type job struct {
	ask       *Request
	chain     *Chain
	scratches scratchPool
	// req is what plugins see.
	req hoststate.Request
	ids []string
	// volumeAt gives the position in ask.Volumes of each of req.Volumes.
	volumeAt []int
	// volumesSkipped says that some volume could not be looked up, and need not be.
	volumesSkipped bool
	fingerprint    string

	steps   []step
	scorers []scorer

	warnings  []string
	delegated []Delegation
}

// step is one filter of the chain. With neither a check nor a refusal it does not apply.
type step struct {
	name    string
	check   filters.Check
	refusal *filters.Refusal
}

type scorer struct {
	*ChainWeigher
	weighers.Scorer
}

func (s *Scheduler) newJob(ctx context.Context, ask *Request) (*job, *Error) {
	j := &job{ask: ask, chain: s.chain.Load(), scratches: s.scratches, req: ask.Request, ids: ask.InstanceIDs}
	for range max(ask.Count, 1) - min(len(ask.InstanceIDs), max(ask.Count, 1)) {
		// Ids that ascend keep the store's writes close together.
		j.ids = append(j.ids, uuid.Must(uuid.NewV7()).String())
	}
	j.resolveResources()
	if err := j.resolveGroup(ctx, s); err != nil {
		return nil, err
	}
	if err := j.resolveVolumes(ctx, s.options.Catalog); err != nil {
		return nil, err
	}
	for key := range ask.Hints {
		if !j.chain.readsHint(key) {
			j.warnf("hint %q is ignored: no enabled plugin reads it", key)
		}
	}
	slices.Sort(j.warnings)
	if !ask.DryRun && !s.options.Ephemeral {
		j.fingerprint = fingerprint(ask, j.req.Resources)
	}
	if err := j.prepareFilters(ctx); err != nil {
		return nil, err
	}
	return j, j.prepareWeighers(ctx)
}

func (j *job) warnf(format string, args ...any) {
	j.warnings = append(j.warnings, fmt.Sprintf(format, args...))
}

func (j *job) delegate(name, why string) {
	if d := (Delegation{Name: name, Why: why}); !slices.Contains(j.delegated, d) {
		j.delegated = append(j.delegated, d)
	}
}

func (j *job) strict() bool {
	return slices.ContainsFunc(j.req.Volumes, func(v hoststate.VolumeRequest) bool { return v.Locality == hoststate.StrictLocal })
}

func (j *job) prepareFilters(ctx context.Context) *Error {
	chain, err := j.withStorageFilters()
	if err != nil {
		return err
	}
	j.steps = make([]step, 0, len(chain))
	leaders := 0
	for _, filter := range chain {
		check, failed := filter.Prepare(ctx, &j.req)
		next := step{name: filter.Name, check: check}
		if err := j.interpret(&next, failed); err != nil {
			return err
		}
		if leader, can := next.check.(filters.Leader); can && leader.Leads() {
			j.steps = slices.Insert(j.steps, leaders, next)
			leaders++
		} else {
			j.steps = append(j.steps, next)
		}
	}
	return nil
}

// withStorageFilters returns the chain's filters, plus those that enforce
// strict-local if the request needs them: that mode is never dropped.
func (j *job) withStorageFilters() ([]ChainFilter, *Error) {
	chain := j.chain.Filters
	if !j.strict() || j.chain.hasFilter(filters.VolumeAffinity) && j.chain.hasFilter(filters.Capacity) {
		return chain, nil
	}
	for _, d := range filters.Builtin() {
		if d.Name != filters.VolumeAffinity && d.Name != filters.Capacity || j.chain.hasFilter(d.Name) {
			continue
		}
		prepare, err := d.New(filters.Options{MaxThinFillPercent: j.chain.MaxThinFillPercent})
		if err != nil {
			return nil, pluginError(d.Name, err)
		}
		chain = append(slices.Clip(chain), ChainFilter{Name: d.Name, Prepare: prepare})
	}
	return chain, nil
}

// interpret applies to a step the error that its filter gave, if any.
func (j *job) interpret(st *step, err error) *Error {
	if err == nil {
		return nil
	}
	st.check = nil
	if delegated, is := errors.AsType[*filters.Delegated](err); is {
		j.delegate(st.name, delegated.Why)
		return nil
	}
	if refusal, is := errors.AsType[*filters.Refusal](err); is {
		st.refusal = refusal
		return nil
	}
	return pluginError(st.name, err)
}

func (j *job) prepareWeighers(ctx context.Context) *Error {
	j.scorers = make([]scorer, 0, len(j.chain.Weighers))
	for i := range j.chain.Weighers {
		weigher := &j.chain.Weighers[i]
		prepared, err := weigher.Prepare(ctx, &j.req)
		if err != nil {
			return pluginError(weigher.Definition.Name, err)
		}
		if prepared != nil {
			j.scorers = append(j.scorers, scorer{weigher, prepared})
		}
	}
	return nil
}
