package app

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/scheduler"
)

func checkConfigCommand(plugins Plugins) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-config [--config] FILE...",
		Short: "Validate a configuration and print the effective settings",
		Long: `Validate a configuration and print the effective settings, with secrets hidden,
and the filters and weighers that it enables. Nothing is contacted.

Exit status: 0 valid, 2 not valid.`,
		Example: `  berth check-config --config /etc/nova/nova.conf --config /etc/berth/berth.yaml
  berth check-config --config berth.yaml -o json`,
	}
	loader, out := newLoader(cmd, plugins), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		loader.files = append(loader.files, files...)
		loaded, err := loader.load()
		if err != nil {
			return err
		}
		if err := loaded.checkServing(); err != nil {
			return err
		}
		printWarnings(cmd, loaded.warnings)
		report := loaded.config.Effective()
		report["chain"] = map[string][]string{"filters": loaded.filterNames(), "weighers": loaded.weigherNames()}
		report["left_to_nova"] = append([]scheduler.Delegation{}, loaded.chain.LeftToNova...)
		report["warnings"] = loaded.warnings
		return out.print(report, loaded.printTo)
	}
	return cmd
}

// checkServing looks for what would stop `berth serve`. A missing file or token
// is only a warning, as the machine that serves may have it.
func (s *settings) checkServing() error {
	if _, err := listenAddress(s.config); err != nil {
		s.warnings = append(s.warnings, err.Error())
	}
	_, certificateErr := loadCertificate(s.config)
	_, inventoryErr := loadInventory(s.config)
	_, attachHookErr := loadAttachHook(s.config)
	for _, err := range []error{attachHookErr, certificateErr, inventoryErr} {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			s.warnings = append(s.warnings, err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) printTo(w io.Writer) {
	fmt.Fprintln(w, s.config)
	printTable(w, "FILTER\tHINTS", s.chain.Filters, func(f scheduler.ChainFilter) []any { return []any{f.Name, f.Hints} })
	fmt.Fprintln(w)
	printTable(w, "WEIGHER\tMULTIPLIER", s.chain.Weighers, func(c scheduler.ChainWeigher) []any {
		return []any{c.Definition.Name, c.Multiplier}
	})
	if len(s.chain.LeftToNova) > 0 {
		fmt.Fprintln(w)
		printTable(w, "LEFT TO NOVA\tHOW", s.chain.LeftToNova, func(d scheduler.Delegation) []any { return []any{d.Name, d.Why} })
	}
}
