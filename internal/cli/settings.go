package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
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

func printWarnings(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "berth: warning:", texts.OneLine(warning))
	}
}
