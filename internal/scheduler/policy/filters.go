package policy

import (
	"errors"
	"slices"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
)

const (
	keyRequired  = "filter_scheduler.required_filters"
	keyEnabled   = "filter_scheduler.enabled_filters"
	keyExtra     = "filter_scheduler.extra_filters"
	keyDelegated = "filter_scheduler.delegated_filters"
)

func (b *builder) filters(extra []filters.Definition) ([]scheduler.ChainFilter, error) {
	known := registry[filters.Definition]{}
	for _, definition := range append(filters.Builtin(), extra...) {
		if err := known.add(definition.Name, definition.New != nil, definition); err != nil {
			return nil, err
		}
	}
	if err := b.addExpressionFilters(known); err != nil {
		return nil, err
	}
	var chain []scheduler.ChainFilter
	var errs []error
	for _, e := range b.filterOrder() {
		switch definition, found := known[e.name]; {
		case slices.Contains(shimFilter, e.name): // Nova runs it.
		case slices.Contains(b.cfg.FilterScheduler.DelegatedFilters, e.name) && b.standsIn():
			errs = append(errs, b.errorf(keyDelegated, "%s is left to Nova. %s", e.name, b.adviceForUnknown()))
		case slices.Contains(b.cfg.FilterScheduler.DelegatedFilters, e.name):
			chain = append(chain,
				b.delegation(e.name, "it is in delegated_filters, so Nova applies it, to every request", everyRequest))
		case found:
			filter, err := b.enable(e, definition)
			chain, errs = append(chain, filter), append(errs, err)
		case retired[e.name] != "" && b.standsIn():
			errs = append(errs, b.errorf(e.key, "%s is retired, so remove it: %s", e.name, retired[e.name]))
		case retired[e.name] != "":
			b.warnf(e.key, "%s is retired and has no effect: %s", e.name, retired[e.name])
		default:
			errs = append(errs, b.errorf(e.key, "unknown filter %q; known filters: %s. %s",
				e.name, known.names(), b.adviceForUnknown()))
		}
	}
	return append(chain, b.placementDelegations()...), errors.Join(errs...)
}

func (b *builder) enable(e entry, definition filters.Definition) (scheduler.ChainFilter, error) {
	if e.key == keyEnabled && slices.Contains(retiredFromNova, e.name) && novaConfLine.MatchString(b.cfg.Origin(e.key)) {
		b.warnf(e.key, "%s is retired: Berth applies it, but current Nova does not start with it", e.name)
	}
	b.mention(e.name)
	prepare, err := definition.New(filterOptions(b.cfg))
	if err != nil {
		err = b.errorf(e.key, "%s: %w", e.name, err)
	}
	return scheduler.ChainFilter{Name: e.name, Hints: definition.Hints, Prepare: prepare}, err
}

// filterOrder lists each filter once: Placement's that the chain does not name,
// the chain, then expressions and delegated filters that it does not name.
func (b *builder) filterOrder() []entry {
	fs := &b.cfg.FilterScheduler
	listed := slices.Concat(fs.EnabledFilters, fs.ExtraFilters)
	first := slices.DeleteFunc(append(entries(keyRequired, fs.RequiredFilters), b.placementEntries()...),
		func(e entry) bool { return slices.Contains(listed, e.name) })
	var order []entry
	for _, e := range slices.Concat(first, entries(keyEnabled, fs.EnabledFilters), entries(keyExtra, fs.ExtraFilters),
		b.filterExpressions(), entries(keyDelegated, fs.DelegatedFilters)) {
		if !slices.ContainsFunc(order, func(earlier entry) bool { return earlier.name == e.name }) {
			order = append(order, e)
		}
	}
	// Nova never offers a disabled host, whatever its filters.
	applied := func(e entry) bool {
		return e.name == filters.PlacementStatus ||
			e.name == filters.Compute && !slices.Contains(fs.DelegatedFilters, e.name)
	}
	if !slices.ContainsFunc(order, applied) {
		order = slices.Insert(order, 0, entry{keyEnabled, filters.PlacementStatus})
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
		TenantAggregateRequired: cfg.Scheduler.PlacementAggregateRequiredForTenants,
		VolumeAffinityEarlyExit: cfg.VolumeAffinity.EarlyExit,
		MaxThinFillPercent:      cfg.Locality.MaxThinFillPercent,
		FailureDomain:           cfg.Planning.FailureDomain,
		PackNUMACells:           cfg.Compute.PackingHostNUMACellsAllocationStrategy,
		EnforceDefaultZone: slices.Contains(slices.Concat(fs.EnabledFilters, fs.ExtraFilters),
			"AvailabilityZoneFilter"),
		Plugin: cfg.PluginOptions,
	}
}
