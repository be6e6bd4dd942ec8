package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/cli/client"
	"github.com/berth/berth/internal/rollout"
)

const (
	watchInterval = 500 * time.Millisecond
	// watchRetryTime is how long a watch outlasts a Berth that is restarting.
	watchRetryTime = 2 * time.Minute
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

func printHeadline(w io.Writer, s *rollout.Status) {
	state := string(s.State)
	if s.Ending != "" {
		state += ", and will end as " + string(s.Ending)
	}
	fmt.Fprintf(w, "Rollout %s (%s) is %s. Done: %s. Slots: %d/%d.\n",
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
			return []any{
				slot.Host, slot.Node, slot.TakenAt.Format(time.RFC3339), time.Since(slot.TakenAt).Round(time.Second),
			}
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

// follow shows a rollout until it ends. With -o json it prints only the end.
func (c *rolloutClient) follow(status *rollout.Status) error {
	ctx, w := c.cmd.Context(), c.cmd.OutOrStdout()
	show := plainProgress(w)
	if file, is := w.(*os.File); is && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		show = liveProgress(w, func() (int, int, error) { return term.GetSize(int(file.Fd())) })
	}
	for heard := time.Now(); !status.State.Ended(); time.Sleep(watchInterval) {
		if !c.out.json {
			show(status)
		}
		var next rollout.Status
		err := c.berth.call(ctx, http.MethodGet, rolloutPath(status.ID), nil, &next)
		if code := client.Status(err); err == nil {
			status, heard = &next, time.Now()
		} else if code != 0 && code < http.StatusTooManyRequests || time.Since(heard) > watchRetryTime {
			return err
		}
	}
	if err := c.out.print(status, func(io.Writer) { show(status) }); err != nil || status.State == rollout.Succeeded {
		return err
	}
	return fmt.Errorf("the rollout ended as %s", status.State)
}

// plainProgress writes a line for each event, and for each new reason to wait.
func plainProgress(w io.Writer) func(*rollout.Status) {
	var state rollout.State
	seen, waiting := map[string]bool{}, map[string]string{}
	return func(s *rollout.Status) {
		if state != s.State && !s.State.Ended() {
			printHeadline(w, s)
		}
		state = s.State
		var lines []rollout.Event
		for i := range s.Hosts {
			h := &s.Hosts[i]
			for _, event := range h.Events {
				if key := fmt.Sprint(h.Name, event.At.UnixNano(), event.Step, event.Message); !seen[key] {
					seen[key], waiting[h.Name] = true, event.Message
					lines = append(lines,
						rollout.Event{At: event.At, Step: event.Step, Message: h.Name + ": " + event.Message})
				}
			}
			if waiting[h.Name] != h.Event {
				waiting[h.Name] = h.Event
				lines = append(lines, rollout.Event{At: time.Now().UTC(), Step: h.Step, Message: h.Name + ": " + h.Event})
			}
		}
		slices.SortStableFunc(lines, func(a, b rollout.Event) int { return a.At.Compare(b.At) })
		for _, line := range lines {
			fmt.Fprintf(w, "%s  %-14s  %s\n", line.At.Format(time.RFC3339), line.Step, cell(line.Message))
		}
		if s.State.Ended() {
			printFailedHooks(w, s)
			printStopped(w, s)
			printHeadline(w, s)
		}
	}
}

// liveProgress redraws the status in place. Until the end it is cut to fit the
// terminal, since lines that have wrapped or scrolled cannot be taken back.
func liveProgress(w io.Writer, size func() (width, height int, err error)) func(*rollout.Status) {
	drawn := 0
	return func(s *rollout.Status) {
		var text bytes.Buffer
		printRollout(&text, s)
		lines := strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
		if width, height, err := size(); err == nil && min(width, height) > 2 && !s.State.Ended() {
			if extra := len(lines) - (height - 2); extra > 1 {
				lines = append(lines[:height-2], fmt.Sprintf("(%d more lines)", extra))
			}
			for i, line := range lines {
				lines[i] = fmt.Sprintf("%.*s", width-1, line)
			}
		}
		if drawn > 0 {
			fmt.Fprintf(w, "\x1b[%dF\x1b[J", drawn) // Up that many lines, and erase below.
		}
		fmt.Fprintln(w, strings.Join(lines, "\n"))
		drawn = len(lines)
	}
}
