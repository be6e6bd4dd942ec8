package policy

import (
	"errors"
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

const (
	keyRequired = "filter_scheduler.required_filters"
	keyEnabled  = "filter_scheduler.enabled_filters"
	keyExtra    = "filter_scheduler.extra_filters"
)

func (b *builder) filters(extra []filters.Definition) ([]scheduler.ChainFilter, error) {
	known := registry[filters.Definition]{}
	for _, definition := range append(filters.Builtin(), extra...) {
		if err := known.add(definition.Name, definition.New != nil, definition); err != nil {
			return nil, err
		}
	}
	var chain []scheduler.ChainFilter
	var errs []error
	for _, e := range filterOrder(&b.cfg.FilterScheduler) {
		definition, found := known[e.name]
		if !found {
			errs = append(errs, b.errorf(e.key, "unknown filter %q; known filters: %s", e.name, known.names()))
			continue
		}
		prepare, err := definition.New(filterOptions(b.cfg))
		if err != nil {
			errs = append(errs, b.errorf(e.key, "%s: %w", e.name, err))
		}
		chain = append(chain, scheduler.ChainFilter{Name: e.name, Hints: definition.Hints, Prepare: prepare})
	}
	return chain, errors.Join(errs...)
}

// filterOrder lists each filter once: the required ones that the chain does not
// name, then the chain.
func filterOrder(fs *config.FilterScheduler) []entry {
	listed := slices.Concat(fs.EnabledFilters, fs.ExtraFilters)
	required := slices.DeleteFunc(slices.Clone(fs.RequiredFilters), func(name string) bool { return slices.Contains(listed, name) })
	var order []entry
	for _, e := range slices.Concat(entries(keyRequired, required), entries(keyEnabled, fs.EnabledFilters), entries(keyExtra, fs.ExtraFilters)) {
		if !slices.ContainsFunc(order, func(earlier entry) bool { return earlier.name == e.name }) {
			order = append(order, e)
		}
	}
	return order
}

func filterOptions(cfg *config.Config) filters.Options {
	fs := &cfg.FilterScheduler
	return filters.Options{
		MaxIOOpsPerHost:         fs.MaxIOOpsPerHost,
		MaxInstancesPerHost:     fs.MaxInstancesPerHost,
		IsolatedImages:          fs.IsolatedImages,
		IsolatedHosts:           fs.IsolatedHosts,
		RestrictIsolatedHosts:   fs.RestrictIsolatedHostsToIsolatedImages,
		DefaultArchitecture:     fs.ImagePropertiesDefaultArchitecture,
		ImageIsolationNamespace: fs.AggregateImagePropertiesIsolationNamespace,
		ImageIsolationSeparator: fs.AggregateImagePropertiesIsolationSeparator,
		MetricsWeightSetting:    cfg.Metrics.WeightSetting,
		VolumeAffinityEarlyExit: cfg.VolumeAffinity.EarlyExit,
		MaxThinFillPercent:      cfg.Locality.MaxThinFillPercent,
		Plugin:                  cfg.PluginOptions,
	}
}
