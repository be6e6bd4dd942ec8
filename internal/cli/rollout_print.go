package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/rollout"
)

func doneOf(s *rollout.Status) string {
	done := 0
	for i := range s.Hosts {
		if s.Hosts[i].Step == rollout.StepSucceeded {
			done++
		}
	}
	return fmt.Sprintf("%d/%d", done, len(s.Hosts))
}

func printRolloutList(w io.Writer, list *api.RolloutList) {
	printTable(w, "ID\tACTION\tSTATE\tDONE\tSLOTS\tCREATED", list.Rollouts, func(s rollout.Status) []any {
		return []any{s.ID, s.Action, s.State, doneOf(&s), fmt.Sprintf("%d/%d", len(s.Slots), s.Budget), s.CreatedAt}
	})
}

func printHeadline(w io.Writer, s *rollout.Status) {
	state := "is " + string(s.State)
	if s.State == rollout.Succeeded || s.State == rollout.Failed {
		state = "has " + string(s.State)
	}
	if s.Ending != "" {
		state += ", and will end as " + string(s.Ending)
	}
	fmt.Fprintf(w, "Rollout %s (%s) %s. Done: %s. Slots: %d/%d.\n",
		s.ID, s.Action, state, doneOf(s), len(s.Slots), s.Budget)
	if s.Action == rollout.Repair && !s.Follows && len(s.Hosts) == 0 {
		fmt.Fprintln(w, "Nothing that it covers is away from its data.")
	}
	if s.State == rollout.Unapproved {
		fmt.Fprintf(w, "To begin it: berth rollout approve %s\n", s.ID)
	} else if s.State == rollout.Paused {
		fmt.Fprintf(w, "To go on: berth rollout resume %s\n", s.ID)
	}
}

func printRollout(w io.Writer, s *rollout.Status) {
	printHeadline(w, s)
	for _, act := range [][2]string{
		{"Created", s.CreatedBy}, {"Approved", s.ApprovedBy}, {"Paused", s.PausedBy}, {"Resumed", s.ResumedBy},
		{"Cancelled", s.CancelledBy},
	} {
		if act[1] != "" {
			fmt.Fprintf(w, "%s by %s.\n", act[0], cell(act[1]))
		}
	}
	if len(s.Slots) > 0 {
		fmt.Fprintln(w)
		printTable(w, "SLOT\tNODE\tTAKEN\tFOR", s.Slots, func(slot rollout.Slot) []any {
			return []any{slot.Host, slot.Node, slot.TakenAt, time.Since(slot.TakenAt).Round(time.Second)}
		})
	}
	fmt.Fprintln(w)
	printTable(w, "NAME\tSTEP\tEVENT", s.Hosts, func(h rollout.HostStatus) []any { return []any{h.Name, h.Step, h.Event} })
	printFailedHooks(w, s)
	printStopped(w, s)
}

func printStopped(w io.Writer, s *rollout.Status) {
	for i := range s.Hosts {
		for _, server := range s.Hosts[i].Stopped {
			fmt.Fprintf(w, "Stopped until %s is back: %s\n", s.Hosts[i].Name, cell(server.String()))
		}
	}
}

func printFailedHooks(w io.Writer, s *rollout.Status) {
	for i := range s.Hosts {
		for _, run := range s.Hosts[i].Hooks {
			if run.Error == "" || run.Output == "" {
				continue
			}
			fmt.Fprintf(w, "\nThe %s hook for %s wrote:\n", run.Action, run.Host)
			for line := range strings.Lines(run.Output) {
				fmt.Fprintln(w, " ", cell(strings.TrimSpace(strings.ReplaceAll(line, "\t", " "))))
			}
		}
	}
}

func printPlan(w io.Writer, plan *rollout.Plan) {
	for i, wave := range plan.Waves {
		fmt.Fprintf(w, "Wave %d: %s\n", i+1, cell(strings.Join(wave.Hosts, ", ")))
		for at, move := range slices.Concat(wave.Moves, wave.Returns) {
			verb := "move"
			if at >= len(wave.Moves) {
				verb = "return"
			}
			fmt.Fprintf(w, "  %s %s (%s)\n", verb, cell(move.String()), hoststate.GB(move.CopyGB))
		}
	}
	if len(plan.Waves) == 0 {
		fmt.Fprintln(w, "Nothing would be done.")
	} else {
		fmt.Fprintf(w, "\nTo copy: %s. Everything that must move fits: %s.\n", hoststate.GB(plan.CopyGB), cell(plan.Fits))
	}
	for at, remark := range slices.Concat(plan.Problems, plan.Warnings) {
		kind := "Problem"
		if at >= len(plan.Problems) {
			kind = "Warning"
		}
		fmt.Fprintf(w, "%s: %s\n", kind, cell(strings.TrimPrefix(remark.Host+": "+remark.Message, ": ")))
	}
}
