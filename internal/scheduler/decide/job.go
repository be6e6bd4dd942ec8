// Package decide chooses hosts. [Resolve] does all of a request's I/O; after that
// a [Job] is a function from a snapshot to a plan, and changes nothing.
package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/novaonly"
	"github.com/berth/berth/weighers"
)

// Job is a request with everything looked up and every plugin prepared. It serves one goroutine.
type Job struct {
	// Terms is what each of the job's claims records about the request.
	Terms Terms

	ask   *Request
	chain *Chain
	// req is what plugins see.
	req hoststate.Request
	ids []string
	// volumeAt gives the position in ask.Volumes of each of req.Volumes.
	volumeAt []int
	// volumesSkipped says that some volume could not be looked up, and need not be.
	volumesSkipped bool

	// flavorResources is req.Resources as any front door works them out.
	flavorResources map[string]int64
	// needs is what asks for a topology or devices. badTopology is why req.Topology could not be worked out.
	needs       []novaonly.Need
	badTopology error

	steps   []step
	scorers []scorer

	warnings  []string
	delegated []Delegation
}

// Request returns what was asked.
func (j *Job) Request() *Request { return j.ask }

// IDs returns the instances' ids, which are made up if the request gave none.
func (j *Job) IDs() []string { return j.ids }

// Group returns the server group that the request names, or nil.
func (j *Job) Group() *hoststate.Group { return j.req.Group }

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

// Resolve looks up what a valid request names, and prepares the chain's plugins for it.
func Resolve(ctx context.Context, ask *Request, chain *Chain, catalog hoststate.Catalog) (*Job, *Error) {
	j := &Job{ask: ask, chain: chain, req: ask.Request, ids: ask.InstanceIDs}
	for range max(ask.Count, 1) - min(len(ask.InstanceIDs), max(ask.Count, 1)) {
		// Ids that ascend keep the store's writes close together.
		j.ids = append(j.ids, uuid.Must(uuid.NewV7()).String())
	}
	j.resolveNeeds()
	j.delegated = append(j.delegated, ask.Delegated...)
	if err := j.resolveGroup(ctx, catalog); err != nil {
		return nil, err
	}
	if err := j.resolveVolumes(ctx, catalog); err != nil {
		return nil, err
	}
	for key := range ask.Hints {
		if !j.chain.readsHint(key) {
			j.warnf("hint %q is ignored: no enabled plugin reads it", key)
		}
	}
	slices.Sort(j.warnings)

	if err := j.prepareFilters(ctx); err != nil {
		return nil, err
	}
	if err := j.prepareWeighers(ctx); err != nil {
		return nil, err
	}
	j.Terms = j.claimTerms()
	return j, nil
}

func (j *Job) warnf(format string, args ...any) {
	j.warnings = append(j.warnings, fmt.Sprintf(format, args...))
}

func (j *Job) delegate(name, why string) {
	if d := (Delegation{Name: name, Why: why}); !slices.Contains(j.delegated, d) {
		j.delegated = append(j.delegated, d)
	}
}

func (j *Job) prepareFilters(ctx context.Context) *Error {
	chain, err := j.withStorageFilters()
	if err != nil {
		return err
	}
	if j.ask.Final != nil {
		chain = j.ask.Final.filters(chain)
	} else if check := j.providerCheck(); check != nil {
		chain = append(slices.Clip(chain), placementFilter(check))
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
func (j *Job) withStorageFilters() ([]ChainFilter, *Error) {
	chain := j.chain.Filters
	if !j.strict() || j.chain.HasFilter(filters.VolumeAffinity) && j.chain.HasFilter(filters.Capacity) {
		return chain, nil
	}
	for _, d := range filters.Builtin() {
		if d.Name != filters.VolumeAffinity && d.Name != filters.Capacity || j.chain.HasFilter(d.Name) {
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
func (j *Job) interpret(st *step, err error) *Error {
	if err == nil {
		return nil
	}
	st.check = nil
	if delegated, is := errors.AsType[*filters.Delegated](err); is && j.ask.Final != nil {
		st.refusal = &filters.Refusal{Cause: "the scheduler lacks the facts to apply " + st.name, Detail: delegated.Why}
		return nil
	} else if is {
		j.delegate(st.name, delegated.Why)
		return nil
	}
	if refusal, is := errors.AsType[*filters.Refusal](err); is {
		st.refusal = refusal
		return nil
	}
	return pluginError(st.name, err)
}

func (j *Job) prepareWeighers(ctx context.Context) *Error {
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
