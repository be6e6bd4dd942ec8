// Package expression makes filters and weighers of CEL expressions.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"

	"github.com/berth/berth/hoststate"
)

const (
	maxLength = 4096
	// maxCost bounds one evaluation, in CEL's units: about one for each operation.
	maxCost = 10_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(maxLength), cel.ASTValidators(cel.ValidateRegexLiterals()),
	}
	for name, v := range variables {
		options = append(options, cel.Variable(name, v.kind))
	}
	return cel.NewEnv(options...)
})

// Expression is a checked and compiled expression. It is safe for concurrent use.
type Expression struct {
	text    string
	program cel.Program
	// reads lists the variables that it uses, and hints the hints that it names.
	reads, hints []string
}

func compile(text string, results ...*cel.Type) (*Expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, describe(issues)
	}
	if !slices.ContainsFunc(results, checked.OutputType().IsExactType) {
		return nil, fmt.Errorf("the result must be of type %s, not %s", results[0], checked.OutputType())
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	switch estimate, err := env.EstimateCost(checked, unknownSizes{}); {
	case err != nil:
		return nil, err
	case estimate.Min > maxCost:
		return nil, fmt.Errorf("it costs at least %d for each host; the limit is %d", estimate.Min, maxCost)
	case estimate.Max > maxCost:
		// Counting slows evaluation, so it is left out where no input can reach the limit.
		options = append(options, cel.CostLimit(maxCost))
	}
	e := &Expression{text: strings.Join(strings.Fields(text), " ")}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(e.note))
	slices.Sort(e.reads)
	e.reads = slices.Compact(e.reads)
	e.program, err = env.Program(checked, options...)
	return e, err
}

// describe words the first of CEL's complaints on one line.
func describe(issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.TrimSuffix(first.Message, " (in container '')")
	if strings.HasPrefix(message, "undeclared reference") {
		message += "; the variables are " + strings.Join(slices.Sorted(maps.Keys(variables)), ", ")
	}
	if first.Location.Line() < 1 {
		return errors.New(message)
	}
	return fmt.Errorf("at %d:%d: %s", first.Location.Line(), first.Location.Column()+1, message)
}

type unknownSizes struct{}

func (unknownSizes) EstimateSize(cost.AstNode) *cost.SizeEstimate { return nil }

func (unknownSizes) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

// note records the variable or hint that a node names.
func (e *Expression) note(node ast.Expr) {
	isHints := func(operand ast.Expr) bool { return operand.AsIdent() == hintsVariable }
	switch node.Kind() {
	case ast.IdentKind:
		if _, known := variables[node.AsIdent()]; known {
			e.reads = append(e.reads, node.AsIdent())
		}
	case ast.SelectKind:
		if isHints(node.AsSelect().Operand()) {
			e.hints = append(e.hints, node.AsSelect().FieldName())
		}
	case ast.CallKind:
		args := node.AsCall().Args()
		for _, arg := range args {
			if key, literal := arg.AsLiteral().(types.String); literal && slices.ContainsFunc(args, isHints) {
				e.hints = append(e.hints, string(key))
			}
		}
	}
}

// Hints lists the scheduler hints that the expression names.
func (e *Expression) Hints() []string { return e.hints }

// CheckFacts fails if the expression reads something that the source does not
// know. Nova cannot take over, as it does for a filter of its own.
func (e *Expression) CheckFacts(knows func(hoststate.Fact) bool) error {
	for _, name := range e.reads {
		if fact := variables[name].fact; fact != "" && !knows(fact) {
			return fmt.Errorf("it reads %s, which the cloud does not expose", name)
		}
	}
	return nil
}

// facet returns the one facet, if any, that holds all it reads of a host.
func (e *Expression) facet() (hoststate.Facet, bool) {
	var only *hoststate.Facet
	for _, name := range e.reads {
		v := variables[name]
		if v.ofHost == nil {
			continue
		}
		if v.facet == nil || only != nil && *only != *v.facet {
			return 0, false
		}
		only = v.facet
	}
	if only == nil {
		return hoststate.FacetStatus, true
	}
	return *only, true
}
