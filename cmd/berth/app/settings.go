package app

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
)

// loader reads a command's configuration, as often as asked.
type loader struct {
	cmd     *cobra.Command
	plugins Plugins
	files   []string
}

// settings is a configuration that has been checked.
type settings struct {
	config   *config.Config
	chain    *scheduler.Chain
	warnings []string
}

// newLoader gives a command --config, and the named flags of settings.
func newLoader(cmd *cobra.Command, plugins Plugins, flags ...string) *loader {
	l := &loader{cmd: cmd, plugins: plugins}
	cmd.Flags().StringArrayVarP(&l.files, "config", "c", nil, "YAML or nova.conf `file`; repeat it, and later files override earlier ones")
	config.AddFlags(cmd.Flags(), flags...)
	return l
}

func (l *loader) load() (*settings, error) {
	cfg, warnings, err := config.Load(l.files, l.cmd.Flags())
	if err != nil {
		return nil, badInput(err)
	}
	chain, more, err := policy.Build(cfg, l.plugins.Filters, l.plugins.Weighers)
	if err != nil {
		return nil, badInput(err)
	}
	return &settings{config: cfg, chain: chain, warnings: append(warnings, more...)}, nil
}

func (s *settings) filterNames() []string {
	names := []string{}
	for _, filter := range s.chain.Filters {
		names = append(names, filter.Name)
	}
	return names
}

func (s *settings) weigherNames() []string {
	names := []string{}
	for _, weigher := range s.chain.Weighers {
		names = append(names, weigher.Definition.Name)
	}
	return names
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "berth: warning:", warning)
	}
}
