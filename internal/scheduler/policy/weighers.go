package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/weighers"
)

const (
	keyWeighers = "filter_scheduler.weight_classes"
	allWeighers = "all_weighers"
	novaPackage = "nova.scheduler.weights."
)

func (b *builder) weighers(extra []weighers.Definition) ([]scheduler.ChainWeigher, error) {
	all := append(weighers.Builtin(), extra...)
	known := registry[weighers.Definition]{}
	for _, definition := range all {
		if err := known.add(definition.Name, definition.New != nil, definition); err != nil {
			return nil, err
		}
	}
	if err := b.addExpressionWeighers(known); err != nil {
		return nil, err
	}
	var chain []scheduler.ChainWeigher
	var errs []error
	for _, name := range b.weigherOrder(all) {
		switch definition, found := known[name]; {
		case slices.Contains(shimWeigher, name), b.isDelegatedWeigher(name):
		case found:
			weigher, err := b.enableWeigher(definition)
			chain, errs = append(chain, weigher), append(errs, err)
		default:
			errs = append(errs,
				b.errorf(keyWeighers, "unknown weigher %q; known weighers: %s, %s. %s",
					name, known.names(), allWeighers, b.adviceForUnknown()))
		}
	}
	b.warnOfUnreadMultipliers(chain)
	return chain, errors.Join(errs...)
}

// isDelegatedWeigher reports whether delegated_filters names the weigher, which
// puts a link in the chain of filters that leaves every choice to Nova.
func (b *builder) isDelegatedWeigher(name string) bool {
	return slices.ContainsFunc(b.cfg.FilterScheduler.DelegatedFilters, func(class string) bool {
		return shortName(class) == name || strings.HasSuffix(name, "."+class)
	})
}

func (b *builder) enableWeigher(definition weighers.Definition) (scheduler.ChainWeigher, error) {
	weigher := scheduler.ChainWeigher{Definition: definition, Multiplier: b.multiplier(definition)}
	idle := definition.Name == "MetricsWeigher" && len(b.cfg.Metrics.WeightSetting) == 0
	if weigher.Multiplier != 0 && !idle {
		b.mention(definition.Name)
	}
	var err error
	if weigher.Prepare, err = definition.New(weigherOptions(b.cfg)); err != nil {
		err = b.errorf(keyWeighers, "%s: %w", definition.Name, err)
	}
	return weigher, err
}

// weigherOrder lists the weighers by their short names. Each counts once, except
// that, as in Nova, one of Nova's class paths counts each time it is given.
func (b *builder) weigherOrder(all []weighers.Definition) []string {
	var everyWeigher, order []string
	for _, definition := range all {
		if !definition.OptIn {
			everyWeigher = append(everyWeigher, definition.Name)
		}
	}
	classes := slices.Clone(b.cfg.FilterScheduler.WeightClasses)
	for _, e := range b.weigherExpressions() {
		classes = append(classes, e.name)
	}
	for _, class := range classes {
		names := []string{shortName(class)}
		if names[0] == allWeighers {
			names = everyWeigher
		}
		for _, name := range names {
			if strings.HasPrefix(class, novaPackage) || !slices.Contains(order, name) {
				order = append(order, name)
			}
		}
	}
	return order
}

// shortName drops Nova's own package from a class path. Any other package stays:
// someone else's RAMWeigher is not Nova's.
func shortName(class string) string {
	if strings.HasPrefix(class, novaPackage) {
		return class[strings.LastIndexByte(class, '.')+1:]
	}
	return class
}

func (b *builder) multiplier(definition weighers.Definition) float64 {
	if value, set := b.cfg.FilterScheduler.WeightMultipliers[definition.Multiplier]; set {
		return value
	}
	return 1
}

func (b *builder) warnOfUnreadMultipliers(chain []scheduler.ChainWeigher) {
	for _, option := range slices.Sorted(maps.Keys(b.cfg.FilterScheduler.PluginMultipliers)) {
		if !slices.ContainsFunc(chain, func(w scheduler.ChainWeigher) bool { return w.Definition.Multiplier == option }) {
			b.warnf("filter_scheduler."+option, "no enabled weigher reads this multiplier")
		}
	}
}

func weigherOptions(cfg *config.Config) weighers.Options {
	return weighers.Options{
		MetricsWeightSetting:       cfg.Metrics.WeightSetting,
		MetricsRequired:            cfg.Metrics.Required,
		MetricsWeightOfUnavailable: cfg.Metrics.WeightOfUnavailable,
		ImagePropsWeightSetting:    cfg.FilterScheduler.ImagePropsWeightSetting,
		MaxThinFillPercent:         cfg.Locality.MaxThinFillPercent,
		Multipliers:                cfg.FilterScheduler.WeightMultipliers,
		Plugin:                     cfg.PluginOptions,
	}
}
