package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/server"
)

// search is the flags of a command that become a route's query.
type search struct {
	cmd    *cobra.Command
	values map[string]*string
	limit  *int
}

// newSearch adds the flags that every search of decisions has.
func newSearch(cmd *cobra.Command, since string) *search {
	s := &search{cmd: cmd, values: map[string]*string{}}
	s.values["since"] = cmd.Flags().String("since", since, "From this time (RFC 3339), or this long ago, such as 12h or 7d")
	s.flag("until", "until", "Up to this time, or this long ago")
	s.flag("project", "project_id", "Only of the project with this id")
	return s
}

func (s *search) flag(name, parameter, usage string) {
	s.values[parameter] = s.cmd.Flags().String(name, "", usage)
}

func (s *search) limitTo(usual int) {
	s.limit = s.cmd.Flags().Int("limit", usual, "List at most this many, from the newest")
}

func (s *search) query() (url.Values, error) {
	query := url.Values{}
	for parameter, value := range s.values {
		if *value != "" {
			query.Set(parameter, *value)
		}
	}
	if s.limit == nil {
		return query, nil
	}
	if *s.limit < 1 {
		return nil, server.BadInput(errors.New("--limit must be above 0"))
	}
	query.Set("limit", strconv.Itoa(*s.limit))
	return query, nil
}

// gather adds a page's items to a listing, up to a limit. It returns the marker of what is left, and
// that of the next page to ask for, which is "" once the limit is reached.
func gather[T any](all *[]T, page []T, marker string, limit int, sequence func(T) uint64) (left, next string) {
	switch *all = append(*all, page...); {
	case len(*all) < limit:
		return marker, marker
	case len(*all) > limit:
		*all = (*all)[:limit]
		marker = strconv.FormatUint(sequence((*all)[limit-1]), 10)
	}
	return marker, ""
}

func decisionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "decisions [TEXT]", Short: "Search the recent decisions of a running Berth", Args: cobra.MaximumNArgs(1),
		Long: `Search the recent decisions of a running Berth and its replicas, newest first.

TEXT is a decision's number, a chosen host, a project's id, or the start of a name
or of the id of a server or a request. 'berth explain' shows a decision in full.`,
		Example: "  berth decisions --since 12h --outcome no_valid_host\n" +
			"  berth decisions --host node07 --dry-runs=false\n" +
			"  berth decisions 0b0e3f5c -o json",
	}
	berth, out, flags := newRemote(cmd), newOutput(cmd), newSearch(cmd, "")
	flags.flag("server", "server_id", "Only on the server with this id")
	flags.flag("name", "name", "Only on servers or pods of this name")
	flags.flag("request-id", "request_id", "Only of this request")
	flags.flag("host", "host", "Only those that chose this host")
	flags.flag("outcome", "outcome", "Only placed, failed, or an error's code, such as no_valid_host")
	flags.flag("cause", "cause", "Only refusals of this cause, as 'berth refusals' names it")
	flags.limitTo(50)
	dryRuns := cmd.Flags().Bool("dry-runs", true, "List dry runs too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := flags.query()
		if err != nil {
			return err
		}
		if len(args) > 0 {
			query.Set("q", args[0])
		}
		if !*dryRuns {
			query.Set("dry_run", "false")
		}
		var all api.DecisionsPage
		if err := eachPage(cmd.Context(), berth, "/v1/decisions", query, func(page *api.DecisionsPage) (next string) {
			all.Warnings = slices.Compact(append(all.Warnings, page.Warnings...))
			all.NextMarker, next = gather(&all.Decisions, page.Decisions, page.NextMarker, *flags.limit,
				func(r *decisions.Record) uint64 { return r.Sequence })
			return next
		}); err != nil {
			return err
		}
		return out.print(all, func(w io.Writer) {
			printTable(w, "NUMBER\tTIME\tOUTCOME\tSERVER\tNAME\tPROJECT\tHOST\tCAUSE", all.Decisions, decisionCells)
			printListingEnd(w, all.NextMarker, all.Warnings)
		})
	}
	return cmd
}

func decisionCells(r *decisions.Record) []any {
	shown, servers := decisions.Server{Name: r.Request.Name}, r.Each()
	if len(servers) > 0 {
		shown = servers[max(slices.IndexFunc(servers, func(s decisions.Server) bool { return s.ID == r.Matched }), 0)]
	}
	if shown.ID = cmp.Or(shown.ID, r.RequestID); r.Request.Instances > 1 {
		shown.ID += fmt.Sprintf(" +%d", r.Request.Instances-1)
	}
	outcome := r.Outcome
	if r.Request.DryRun {
		outcome += " (dry run)"
	}
	return []any{r.Sequence, r.At, outcome, shown.ID, shown.Name, r.Request.ProjectID, shown.Host, r.Cause}
}

// printListingEnd says what a listing lacks.
func printListingEnd(w io.Writer, nextMarker string, warnings []string) {
	if nextMarker != "" {
		fmt.Fprintln(w, "\nThere are older ones: raise --limit, or give --until.")
	}
	printCaveats(w, nil, warnings)
}
