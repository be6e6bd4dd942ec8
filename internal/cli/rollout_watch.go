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

	"github.com/berth/berth/internal/cli/client"
	"github.com/berth/berth/internal/rollout"
)

const (
	watchInterval = 500 * time.Millisecond
	// watchRetryTime is how long a watch keeps trying while Berth does not answer, as in a restart.
	watchRetryTime = 2 * time.Minute
)

// follow shows a rollout until it ends. With -o json it prints only the end.
func (c *rolloutClient) follow(status *rollout.Status) error {
	ctx, w := c.cmd.Context(), c.cmd.OutOrStdout()
	show := plainProgress(w)
	if fd, isTerminal := terminalOf(w); isTerminal && os.Getenv("TERM") != "dumb" {
		show = liveProgress(w, func() (int, int, error) { return term.GetSize(fd) })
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
			fmt.Fprintf(w, "%s  %-14s  %s\n", cell(line.At), line.Step, cell(line.Message))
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
