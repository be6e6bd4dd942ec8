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
	var chain []scheduler.ChainWeigher
	var errs []error
	for _, name := range weigherOrder(b.cfg.FilterScheduler.WeightClasses, all) {
		definition, found := known[name]
		if !found {
			errs = append(errs, b.errorf(keyWeighers, "unknown weigher %q; known weighers: %s, %s", name, known.names(), allWeighers))
			continue
		}
		prepare, err := definition.New(weigherOptions(b.cfg))
		if err != nil {
			errs = append(errs, b.errorf(keyWeighers, "%s: %w", name, err))
		}
		chain = append(chain, scheduler.ChainWeigher{Definition: definition, Prepare: prepare, Multiplier: b.multiplier(definition)})
	}
	b.warnOfUnreadMultipliers(chain)
	return chain, errors.Join(errs...)
}

// weigherOrder lists each weigher once, by its short name.
func weigherOrder(classes []string, all []weighers.Definition) []string {
	var order []string
	add := func(name string) {
		if !slices.Contains(order, name) {
			order = append(order, name)
		}
	}
	for _, class := range classes {
		if name := shortName(class); name != allWeighers {
			add(name)
			continue
		}
		for _, definition := range all {
			if !definition.OptIn {
				add(definition.Name)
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
