package expression

import (
	"context"
	"fmt"
	"math"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/weighers"
)

// CompileFilter accepts an expression that is true for the hosts that pass.
func CompileFilter(text string) (*Expression, error) { return compile(text, cel.BoolType) }

// CompileWeigher accepts an expression that gives a host's score.
func CompileWeigher(text string) (*Expression, error) {
	return compile(text, cel.DoubleType, cel.IntType)
}

// Filter is the constructor of the filter, for an expression from CompileFilter.
func (e *Expression) Filter(filters.Options) (filters.Filter, error) {
	return func(ctx context.Context, req *hoststate.Request) (filters.Check, error) {
		return e.start(ctx, req), nil
	}, nil
}

// Weigher is the constructor of the weigher, for an expression from CompileWeigher.
func (e *Expression) Weigher(weighers.Options) (weighers.Weigher, error) {
	return func(ctx context.Context, req *hoststate.Request) (weighers.Scorer, error) {
		return e.start(ctx, req), nil
	}, nil
}

// run evaluates an expression on the hosts of one request.
type run struct {
	*Expression
	ctx       context.Context
	ofRequest map[string]any
	host      *hoststate.Host
	err       error
}

func (e *Expression) start(ctx context.Context, req *hoststate.Request) *run {
	r := &run{Expression: e, ctx: ctx, ofRequest: map[string]any{}}
	for _, name := range e.reads {
		if read := variables[name].ofRequest; read != nil {
			r.ofRequest[name] = read(req)
		}
	}
	return r
}

// ResolveName and Parent make a run CEL's source of variables.
func (r *run) ResolveName(name string) (any, bool) {
	if read := variables[name].ofHost; read != nil {
		return read(r.host), true
	}
	value, found := r.ofRequest[name]
	return value, found
}

func (*run) Parent() cel.Activation { return nil }

// evaluate returns nil from the first error on, which has decided the request.
func (r *run) evaluate(h *hoststate.Host) ref.Val {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err != nil {
		return nil
	}
	r.host = h
	result, _, err := r.program.Eval(r)
	if err != nil {
		r.err = fmt.Errorf("on %s: %w", h.Name, err)
		return nil
	}
	return result
}

func (r *run) Bind(s *hoststate.Snapshot) error {
	r.err = nil
	return r.CheckFacts(s.Knows)
}

func (r *run) Err() error { return r.err }

func (r *run) Passes(h *hoststate.Host) bool { return r.evaluate(h) == types.True }

func (r *run) Narrow(s *hoststate.Snapshot, set *hoststate.Set) {
	if facet, has := r.facet(); has {
		s.KeepByFacet(set, facet, func(h *hoststate.Host) bool { return r.Passes(h) || r.err != nil })
		if r.err == nil {
			return
		}
		// The host that failed need not be in the set. Only those that are may fail the request.
		r.err = nil
	}
	s.Keep(set, r.Passes)
}

func (r *run) Reason(h *hoststate.Host) string {
	reason := fmt.Sprintf("does not satisfy %.200s", r.text)
	for _, name := range r.reads {
		if read := variables[name].ofHost; read != nil {
			reason += fmt.Sprintf("; %s is %.80s", name, fmt.Sprint(read(h)))
		}
	}
	return reason
}

func (r *run) Score(h *hoststate.Host) float64 {
	switch score := r.evaluate(h).(type) {
	case types.Int:
		return float64(score)
	case types.Double:
		return float64(score)
	}
	return math.NaN()
}
