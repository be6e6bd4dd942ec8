package policy

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/hoststate/openstack"
	"github.com/berth/berth/internal/scheduler/expression"
	"github.com/berth/berth/weighers"
)

// expressionEntries lists the names in a section of expressions. To define one
// is to enable it, so that none is off by oversight.
func expressionEntries(section string, texts map[string]string) (list []entry) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		list = append(list, entry{section + "." + name, name})
	}
	return list
}

func (b *builder) filterExpressions() []entry {
	return expressionEntries("expression_filters", b.cfg.ExpressionFilters)
}

func (b *builder) weigherExpressions() []entry {
	return expressionEntries("expression_weighers", b.cfg.ExpressionWeighers)
}

func (b *builder) addExpressionFilters(known registry[filters.Definition]) error {
	return b.compileEach(b.filterExpressions(), b.cfg.ExpressionFilters, expression.CompileFilter,
		func(name string, e *expression.Expression) error {
			return known.add(name, true, filters.Definition{Name: name, Hints: e.Hints(), New: e.Filter})
		})
}

func (b *builder) addExpressionWeighers(known registry[weighers.Definition]) error {
	return b.compileEach(b.weigherExpressions(), b.cfg.ExpressionWeighers, expression.CompileWeigher,
		func(name string, e *expression.Expression) error {
			return known.add(name, true,
				weighers.Definition{Name: name, Hints: e.Hints(), Multiplier: multiplierOption(name), New: e.Weigher})
		})
}

func (b *builder) compileEach(list []entry, texts map[string]string,
	compile func(string) (*expression.Expression, error), add func(string, *expression.Expression) error,
) error {
	var errs []error
	for _, e := range list {
		compiled, err := compile(texts[e.name])
		if err == nil {
			err = errors.Join(compiled.CheckFacts(b.sourceKnows), add(e.name, compiled))
		}
		if err != nil {
			errs = append(errs, b.errorf(e.key, "%w", err))
		}
	}
	return errors.Join(errs...)
}

// sourceKnows tells as much as the configuration does; a snapshot has the last word.
func (b *builder) sourceKnows(fact hoststate.Fact) bool {
	return b.cfg.Source.OSCloud == "" || b.cfg.ReadsCells() || openstack.Exposes(fact)
}

var wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// multiplierOption turns CoolRackWeigher into cool_rack_weight_multiplier.
func multiplierOption(name string) string {
	words := wordBreak.ReplaceAllString(strings.TrimSuffix(name, "Weigher"), "${1}_${2}")
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(words)) + "_weight_multiplier"
}
