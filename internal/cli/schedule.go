package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/server"
)

// exitUndecided is for `berth schedule`, where 1 means no valid host and nothing else.
const exitUndecided = 3

func scheduleCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule --inventory FILE --request FILE",
		Short: "Place one request on an inventory file, as a dry run",
		Long: `Place one request on an inventory file, as a dry run. No server is needed, and
nothing is claimed. Without an inventory it uses the demo cloud.

The request is a body of POST /v1/schedule, and -o json prints that route's answer.

Exit status: 0 placed, 1 no valid host, 2 bad input, 3 a plugin failed.`,
		Example: `  berth schedule --inventory cloud.yaml --config nova.conf --request boot.json
  echo '{"flavor": {"vcpus": 4, "memory_mb": 8192}}' | berth schedule --request - --explain`,
		Args: cobra.NoArgs,
	}
	loader, out := newLoader(cmd, build, "inventory"), newOutput(cmd)
	file := cmd.Flags().String("request", "", "JSON `file` with the request, or - for standard input")
	explain := cmd.Flags().Bool("explain", false, "Give every host's verdict and each weigher's share")
	_ = cmd.MarkFlagRequired("request") // It fails only for a flag that is not defined.
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		offline, cloud, err := loader.offlineScheduler()
		if err != nil {
			return err
		}
		var request api.ScheduleRequest
		if err := readJSON(cmd, *file, &request); err != nil {
			return printFailure(out, *file, err)
		}
		request.DryRun, request.Explain = true, request.Explain || *explain
		decision, err := api.Placer{Scheduler: offline, Catalog: cloud}.Schedule(cmd.Context(), &request)
		if err != nil {
			return printFailure(out, *file, err)
		}
		return out.print(decision, func(w io.Writer) { printDecision(w, decision) })
	}
	return cmd
}

// printFailure prints what the API would answer, and returns the command's error.
func printFailure(out *output, file string, err error) error {
	failure := api.AsError(err)
	if err := out.print(failure.Body(), func(w io.Writer) {
		if refusal, ok := errors.AsType[*scheduler.Error](err); ok && refusal.Decision != nil {
			printDecision(w, refusal.Decision)
		}
	}); err != nil {
		return err
	}
	switch {
	case scheduler.CodeOf(err) == scheduler.NoValidHost:
		return err
	case failure.Status < http.StatusInternalServerError:
		return server.BadInput(fmt.Errorf("%s: %w", file, err))
	}
	return &exitError{err, exitUndecided}
}

func printDecision(w io.Writer, d *scheduler.Decision) {
	if len(d.Placements) > 0 {
		printTable(w, "INSTANCE\tHOST\tWEIGHT\tLOCAL\tALTERNATES", d.Placements, func(p scheduler.Placement) []any {
			return []any{p.InstanceID, p.Host, p.Weight, p.Local, p.Alternates}
		})
		fmt.Fprintln(w)
	}
	printStages(w, d, "HOST")
}

// printStages shows how a decision came about. judged is what its verdicts are on.
func printStages(w io.Writer, d *scheduler.Decision, judged string) {
	printTable(w, "FILTER\tIN\tOUT", d.Filters, func(f scheduler.FilterCount) []any { return []any{f.Name, f.In, f.Out} })
	if len(d.Hosts) > 0 {
		fmt.Fprintln(w)
		printTable(w, judged+"\tWEIGHT\tREJECTED BY\tWHY", d.Hosts, func(v scheduler.Verdict) []any {
			if v.Passed {
				return []any{v.Name, v.Weight, "", shares(v.Weights)}
			}
			return []any{v.Name, "", v.RejectedBy, v.Reason}
		})
	}
	printCaveats(w, d.Delegated, d.Warnings)
}

// shares lists the weighers that added to a weight or took from it.
func shares(weights map[string]float64) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if weights[name] != 0 {
			texts = append(texts, name+"="+cell(weights[name]))
		}
	}
	return texts
}
