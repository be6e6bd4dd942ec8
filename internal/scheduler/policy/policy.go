// Package policy turns the configuration into the scheduler's chain of filters
// and weighers.
package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/match/allocation"
	"github.com/berth/berth/internal/match/topology"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/weighers"
)

// Build returns the chain that cfg asks for, from Berth's own plugins and the
// extra ones. Errors and warnings name the place in the configuration.
func Build(
	cfg *config.Config, extraFilters []filters.Definition, extraWeighers []weighers.Definition,
) (*scheduler.Chain, []string, error) {
	b := &builder{cfg: cfg}
	chainFilters, filterErr := b.filters(extraFilters)
	chainWeighers, weigherErr := b.weighers(extraWeighers)
	if err := errors.Join(filterErr, weigherErr); err != nil {
		return nil, b.warnings, err
	}
	return &scheduler.Chain{
		Filters:    chainFilters,
		Weighers:   chainWeighers,
		NovasList:  listsNovasFilters(cfg),
		LeftToNova: b.leftToNova,
		Topology:   topology.Options{Pack: cfg.Compute.PackingHostNUMACellsAllocationStrategy, Aliases: cfg.PCI.Alias},
		Allocation: allocation.Options{
			IsolatedAggregates: cfg.Scheduler.EnableIsolatedAggregateFiltering,
			ImageTypeSupport:   cfg.Scheduler.QueryPlacementForImageTypeSupport,
			ImageMetadata:      cfg.Scheduler.ImageMetadataPrefilter,
			PCPUFallback:       !cfg.Workarounds.DisableFallbackPCPUQuery,
		},
		ReadsCells:         cfg.ReadsCells(),
		HostSubsetSize:     cfg.FilterScheduler.HostSubsetSize,
		ShuffleBest:        cfg.FilterScheduler.ShuffleBestSameWeighedHosts,
		MaxAttempts:        cfg.Scheduler.MaxAttempts,
		Locality:           hoststate.Locality(cfg.Locality.Mode),
		MaxThinFillPercent: cfg.Locality.MaxThinFillPercent,
		FailureDomain:      cfg.Planning.FailureDomain,
	}, b.warnings, nil
}

// listsNovasFilters reports whether enabled_filters is that of a nova.conf, or a copy that still has the shim.
func listsNovasFilters(cfg *config.Config) bool {
	return novaConfLine.MatchString(cfg.Origin(keyEnabled)) ||
		slices.ContainsFunc(cfg.FilterScheduler.EnabledFilters, func(name string) bool {
			return slices.Contains(shimFilter, name)
		})
}

// Settings returns the part of cfg that shapes a snapshot.
func Settings(cfg *config.Config) hoststate.Settings {
	return hoststate.Settings{
		CPURatio:       cfg.CPUAllocationRatio,
		RAMRatio:       cfg.RAMAllocationRatio,
		DiskRatio:      cfg.DiskAllocationRatio,
		DefaultZone:    cfg.DefaultAvailabilityZone,
		HostMap:        cfg.VolumeAffinity.HostMap,
		SharedBackends: cfg.VolumeAffinity.SharedBackends,
	}
}

type builder struct {
	cfg        *config.Config
	warnings   []string
	leftToNova []scheduler.Delegation
}

// entry is a plugin's name and the setting that lists it.
type entry struct{ key, name string }

func entries(key string, names []string) []entry {
	list := make([]entry, len(names))
	for i, name := range names {
		list[i] = entry{key, name}
	}
	return list
}

func (b *builder) place(key string) string { return b.cfg.Origin(key) + ": " + key }

func (b *builder) warnf(key, format string, args ...any) {
	b.warnings = append(b.warnings, b.place(key)+": "+fmt.Sprintf(format, args...))
}

func (b *builder) errorf(key, format string, args ...any) error {
	return fmt.Errorf("%s: %w", b.place(key), fmt.Errorf(format, args...))
}

// registry holds the filters or the weighers that may be enabled, by name.
type registry[D any] map[string]D

func (r registry[D]) add(name string, hasConstructor bool, definition D) error {
	if name == "" || !hasConstructor {
		return fmt.Errorf("plugin %q needs both a Name and a New function", name)
	}
	if _, taken := r[name]; taken {
		return fmt.Errorf("two plugins are named %s", name)
	}
	r[name] = definition
	return nil
}

func (r registry[D]) names() string { return strings.Join(slices.Sorted(maps.Keys(r)), ", ") }
