package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/simulate"
	"github.com/berth/berth/internal/simulate/trace"
)

// simulator is the flags of `berth simulate`.
type simulator struct {
	*loader
	out         *output
	trace, html string
	compare     []string
	every       int64
	offset      int64
}

func simulateCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate --inventory FILE --trace FILE",
		Short: "Replay a trace of requests, and compare policies",
		Long: `Replay a trace of requests through the scheduler, on an inventory file or else
the demo cloud. No server is needed, and no cloud is called.

The --config files together make the baseline. Each --compare file is laid over
the baseline, and gets a column of its own.

A trace is CSV, plain or gzipped, with the columns arrival_s, vcpus and ram_mib.
It may have batch, life_min_s and life_max_s, disk_gb, volume_gb, volume_type,
volume_id and locality.`,
		Example: `  berth generate trace | berth simulate --trace -
  berth simulate --inventory cloud.json --trace requests.csv.gz --config nova.conf \
    --compare etc/policies/packing.yaml --html report.html`,
		Args: cobra.NoArgs,
	}
	s, flags := &simulator{loader: newLoader(cmd, build, "inventory"), out: newOutput(cmd)}, cmd.Flags()
	flags.StringVar(&s.trace, "trace", "", "CSV `file` with the requests, or - for standard input")
	flags.StringArrayVar(&s.compare, "compare", nil, "Configuration `file` to try beside the baseline; repeat it for more")
	flags.StringVar(&s.html, "html", "", "Also write a report with plots to this `file`")
	flags.Int64Var(&s.every, "every", 1, "Keep only every `N`th batch, for a smaller cloud")
	flags.Int64Var(&s.offset, "offset", 0, "With --every, start at batch `K`, for another sample of the trace")
	_ = cmd.MarkFlagRequired("trace") // It fails only for a flag that is not defined.
	cmd.RunE = func(*cobra.Command, []string) error { return s.run() }
	return cmd
}

func (s *simulator) run() error {
	simulation, err := s.prepare()
	if err != nil {
		return err
	}
	var page *outputFile
	if s.html != "" {
		if page, err = newOutputFile(s.html, 0o644); err != nil {
			return err
		}
	}
	stop := showProgress(s.cmd.ErrOrStderr(), func() string {
		done, total := simulation.Progress()
		return fmt.Sprintf("Replayed %d of %d requests (%d%%)", done, total, 100*done/total)
	})
	report, err := simulation.Run(s.cmd.Context())
	stop()
	if scheduler.CodeOf(err) == scheduler.BadRequest {
		return server.BadInput(err)
	} else if err != nil {
		return err
	}
	if err := s.out.print(report, func(w io.Writer) { printSimulation(w, report) }); err != nil || page == nil {
		return err
	}
	return page.write(report.WriteHTML)
}

func (s *simulator) prepare() (*simulate.Simulation, error) {
	switch {
	case s.every < 1:
		return nil, server.BadInput(errors.New("--every must be 1 or more"))
	case s.offset < 0 || s.offset >= s.every:
		return nil, server.BadInput(fmt.Errorf("--offset must be from 0 to %d, one less than --every", s.every-1))
	case len(s.compare) >= simulate.MaxPolicies:
		return nil, server.BadInput(fmt.Errorf("--compare may be given at most %d times", simulate.MaxPolicies-1))
	}
	baseline, err := s.loadAndWarn()
	if err != nil {
		return nil, err
	}
	simulation := &simulate.Simulation{Policies: []simulate.Policy{policyOf(baseline, "baseline")}}
	for _, file := range s.compare {
		other, err := (&loader{cmd: s.cmd, build: s.build, files: append(slices.Clip(s.files), file)}).load()
		if err != nil {
			return nil, err
		}
		if other.Config.Source.Inventory != baseline.Config.Source.Inventory {
			return nil, server.BadInput(fmt.Errorf(
				"%s names another source, and all policies are tried on one: give --inventory", file))
		}
		printWarnings(s.cmd, slices.DeleteFunc(other.Warnings, func(w string) bool {
			return slices.Contains(baseline.Warnings, w)
		}))
		simulation.Policies = append(simulation.Policies, policyOf(other, s.nameOf(file)))
	}
	if simulation.Cloud, err = server.OfflineInventory(baseline.Config); err != nil {
		return nil, err
	}
	simulation.Trace, err = s.readTrace()
	return simulation, server.BadInput(err)
}

func policyOf(s *server.Settings, name string) simulate.Policy {
	return simulate.Policy{Name: name, Chain: s.Chain, Settings: policy.Settings(s.Config)}
}

// nameOf is a file's bare name, unless that would not tell it from another.
func (s *simulator) nameOf(file string) string {
	bare := func(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
	name := bare(file)
	if name == "baseline" || slices.ContainsFunc(s.compare, func(other string) bool {
		return other != file && bare(other) == name
	}) {
		return file
	}
	return name
}

func (s *simulator) readTrace() (*trace.Trace, error) {
	from, err := openInput(s.cmd, s.trace)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	name := s.trace
	if name == "-" {
		name = "standard input"
	}
	read, err := trace.Read(name, from)
	if err != nil {
		return nil, err
	}
	printWarnings(s.cmd, read.Warnings)
	if read.KeepEvery(s.every, s.offset); len(read.Requests) == 0 {
		return nil, fmt.Errorf("%s: --every %d leaves no request", name, s.every)
	}
	return read, nil
}

func printSimulation(w io.Writer, report *simulate.Report) {
	header := "POLICY"
	for _, run := range report.Runs {
		header += "\t" + cell(run.Policy)
	}
	printTable(w, header, report.Table(), func(row simulate.Row) []any {
		cells := []any{row.Label}
		for _, text := range row.Cells {
			cells = append(cells, text)
		}
		return cells
	})
	for _, run := range report.Runs {
		for _, warning := range run.Warnings {
			fmt.Fprintf(w, "\nWarning (%s): %s\n", cell(run.Policy), cell(warning))
		}
	}
}
