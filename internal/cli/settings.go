package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/hoststate/inventory"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/support/texts"
)

// loader reads a command's configuration, as often as asked.
type loader struct {
	cmd   *cobra.Command
	build Build
	files []string
}

// newLoader gives a command --config, and the named flags of settings.
func newLoader(cmd *cobra.Command, build Build, flags ...string) *loader {
	l := &loader{cmd: cmd, build: build}
	cmd.Flags().StringArrayVarP(&l.files, "config", "c", nil,
		"YAML or nova.conf `file`; repeat it, and later files override earlier ones")
	config.AddFlags(cmd.Flags(), flags...)
	return l
}

func (l *loader) load() (*server.Settings, error) {
	return server.Load(l.files, l.cmd.Flags(), l.build.Plugins)
}

// loadAndWarn also prints the configuration's warnings.
func (l *loader) loadAndWarn() (*server.Settings, error) {
	loaded, err := l.load()
	if err == nil {
		printWarnings(l.cmd, loaded.Warnings)
	}
	return loaded, err
}

// offlineScheduler loads the settings, and gives the inventory that they name to a scheduler that stores nothing.
func (l *loader) offlineScheduler() (*scheduler.Scheduler, *inventory.Inventory, error) {
	loaded, err := l.loadAndWarn()
	if err != nil {
		return nil, nil, err
	}
	file, err := server.OfflineInventory(loaded.Config)
	if err != nil {
		return nil, nil, err
	}
	s := scheduler.New(scheduler.Options{
		Chain: loaded.Chain, Catalog: file, Settings: policy.Settings(loaded.Config), Ephemeral: true,
	})
	return s, file, file.Run(l.cmd.Context(), s)
}

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "berth: warning:", texts.OneLine(warning))
	}
}
