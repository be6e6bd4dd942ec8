package server

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/pflag"

	"github.com/berth/berth/filters"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/weighers"
)

// Plugins are offered beside Berth's own. The configuration enables them by name.
type Plugins struct {
	Filters  []filters.Definition
	Weighers []weighers.Definition
}

// InputError is the fault of a flag or a file.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// BadInput marks an error as an [InputError]. It keeps nil.
func BadInput(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// badSetting returns an [InputError] that names a key, and where it was set.
func badSetting(cfg *config.Config, key, format string, args ...any) error {
	return BadInput(fmt.Errorf("%s: %s: %w", cfg.Origin(key), key, fmt.Errorf(format, args...)))
}

// Settings is a configuration that has been checked.
type Settings struct {
	Config   *config.Config
	Chain    *scheduler.Chain
	Warnings []string
}

// Load reads the files, the environment and the flags, and builds the chain that they ask for.
func Load(files []string, flags *pflag.FlagSet, plugins Plugins) (*Settings, error) {
	cfg, warnings, err := config.Load(files, flags)
	if err != nil {
		return nil, BadInput(err)
	}
	chain, more, err := policy.Build(cfg, plugins.Filters, plugins.Weighers)
	if err != nil {
		return nil, BadInput(err)
	}
	return &Settings{Config: cfg, Chain: chain, Warnings: append(warnings, more...)}, nil
}

// FilterNames lists the chain's filters in order.
func (s *Settings) FilterNames() []string {
	names := []string{}
	for _, filter := range s.Chain.Filters {
		names = append(names, filter.Name)
	}
	return names
}

// WeigherNames lists the chain's weighers.
func (s *Settings) WeigherNames() []string {
	names := []string{}
	for _, weigher := range s.Chain.Weighers {
		names = append(names, weigher.Definition.Name)
	}
	return names
}

// CheckServing looks for what would stop `berth serve`. A missing file or token
// is only a warning, as the machine that serves may have it.
func (s *Settings) CheckServing() error {
	if _, err := listenAddress(s.Config); err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	}
	if err := checkNovaRPC(s.Config); err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	}
	_, certificateErr := loadCertificate(s.Config)
	_, inventoryErr := loadInventory(s.Config)
	_, attachHookErr := loadAttachHook(s.Config)
	for _, err := range []error{attachHookErr, certificateErr, inventoryErr} {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			s.Warnings = append(s.Warnings, err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}
