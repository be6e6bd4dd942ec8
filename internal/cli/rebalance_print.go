package cli

import (
	"fmt"
	"io"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/rollout"
)

func printRebalance(w io.Writer, plan *rebalance.Plan, applying bool) {
	if len(plan.Moves) > 0 {
		printTable(w, "INSTANCE\tNAME\tFROM\tTO\tCOPIES", plan.Moves, func(m rollout.PlannedMove) []any {
			return []any{m.InstanceID, m.Name, m.From, m.To, hoststate.GB(m.CopyGB)}
		})
		fmt.Fprintln(w)
		printTable(w, "HOST\tSERVERS\tVCPUS\tMEMORY MB\tLOAD", plan.Hosts, func(h rebalance.HostChange) []any {
			was, is := h.Before, h.After
			return []any{
				h.Name, fmt.Sprintf("%d -> %d", was.Servers, is.Servers), fmt.Sprintf("%d -> %d", was.VCPUs, is.VCPUs),
				fmt.Sprintf("%d -> %d", was.MemoryMB, is.MemoryMB),
				fmt.Sprintf("%g%% -> %g%%", was.LoadPercent, is.LoadPercent),
			}
		})
		fmt.Fprintln(w)
	}
	printSummaries(w, plan.Before, plan.After)
	fmt.Fprintf(w, "\nMoves: %d. To copy: %s. The goal is reached: %s.\n",
		len(plan.Moves), hoststate.GB(plan.CopyGB), cell(plan.Reached))
	for _, warning := range plan.Warnings {
		fmt.Fprintln(w, "Warning:", cell(warning))
	}
	if len(plan.Moves) > 0 && applying {
		fmt.Fprintln(w)
	} else if len(plan.Moves) > 0 {
		fmt.Fprintln(w, "Nothing has been moved. On a running Berth, --apply carries the plan out.")
	}
}

func printSummaries(w io.Writer, was, is rebalance.Summary) {
	var rows [][]any
	if was.Fits != nil && is.Fits != nil {
		rows = append(rows, []any{"Instances that fit", *was.Fits, *is.Fits})
	}
	rows = append(rows,
		[]any{"Hosts in use", was.HostsInUse, is.HostsInUse},
		[]any{"Fullest host", fmt.Sprintf("%g%%", was.FullestPercent), fmt.Sprintf("%g%%", is.FullestPercent)},
		[]any{"Widest gap in a zone", fmt.Sprintf("%g points", was.GapPercent), fmt.Sprintf("%g points", is.GapPercent)},
		[]any{"Broken groups", was.BrokenGroups, is.BrokenGroups},
		[]any{"Data away from its server", hoststate.GB(was.AwayGB), hoststate.GB(is.AwayGB)},
	)
	printTable(w, "CLOUD\tBEFORE\tAFTER", rows, func(row []any) []any { return row })
}
