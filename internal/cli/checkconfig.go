package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/server"
)

func checkConfigCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-config [--config] FILE...",
		Short: "Validate a configuration and print the effective settings",
		Long: `Validate a configuration and print the effective settings, with secrets hidden,
and the filters and weighers that it enables. Nothing is contacted.

Exit status: 0 valid, 2 not valid.`,
		Example: `  berth check-config --config /etc/nova/nova.conf --config /etc/berth/berth.yaml
  berth check-config --config berth.yaml -o json`,
	}
	loader, out := newLoader(cmd, build), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		loader.files = append(loader.files, files...)
		loaded, err := loader.load()
		if err != nil {
			return err
		}
		if err := loaded.CheckServing(); err != nil {
			return err
		}
		printWarnings(cmd, loaded.Warnings)
		report := loaded.Config.Effective()
		report["chain"] = map[string][]string{"filters": loaded.FilterNames(), "weighers": loaded.WeigherNames()}
		report["left_to_nova"] = append([]scheduler.Delegation{}, loaded.Chain.LeftToNova...)
		report["warnings"] = loaded.Warnings
		return out.print(report, func(w io.Writer) { printSettings(w, loaded) })
	}
	return cmd
}

func printSettings(w io.Writer, s *server.Settings) {
	fmt.Fprintln(w, s.Config)
	printTable(w, "FILTER\tHINTS", s.Chain.Filters, func(f scheduler.ChainFilter) []any { return []any{f.Name, f.Hints} })
	fmt.Fprintln(w)
	printTable(w, "WEIGHER\tMULTIPLIER", s.Chain.Weighers, func(c scheduler.ChainWeigher) []any {
		return []any{c.Definition.Name, c.Multiplier}
	})
	if len(s.Chain.LeftToNova) > 0 {
		fmt.Fprintln(w)
		printTable(w, "LEFT TO NOVA\tHOW", s.Chain.LeftToNova, func(d scheduler.Delegation) []any {
			return []any{d.Name, d.Why}
		})
	}
}
