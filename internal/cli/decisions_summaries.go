package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/decisions"
)

func refusalsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "refusals", Short: "List recent refusals, grouped by cause", Args: cobra.NoArgs,
		Long: `List the requests that a running Berth and its replicas did not place, grouped by
cause, the most frequent first. A cause is the filter that removed the last host,
or an error. Dry runs do not count. 'berth decisions --cause' lists all of one cause.`,
		Example: "  berth refusals --os-cloud prod\n  berth refusals --since 7d --project demo -o json",
	}
	berth, out, flags := newRemote(cmd), newOutput(cmd), newSearch(cmd, "24h")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query, err := flags.query()
		if err != nil {
			return err
		}
		return getAndPrint(berth, out, "/v1/refusals?"+query.Encode(), printRefusals)
	}
	return cmd
}

func printRefusals(w io.Writer, sum *decisions.Refusals) {
	fmt.Fprintf(w, "Refused since %s: %d\n", cell(sum.Since), sum.Total)
	if sum.Total > 0 {
		fmt.Fprintln(w)
		printTable(w, "REQUESTS\tOUTCOME\tCAUSE\tLAST\tPROJECTS\tFLAVORS", sum.Causes, func(c *decisions.Cause) []any {
			return []any{c.Count, c.Outcome, c.Cause, c.Last, tallies(c.Projects), tallies(c.Flavors)}
		})
	}
	if sum.CausesOmitted > 0 {
		fmt.Fprintf(w, "%d rarer causes are left out.\n", sum.CausesOmitted)
	}
	for _, c := range sum.Causes {
		fmt.Fprintf(w, "\nLatest of %s:\n", cell(c.Cause))
		printTable(w, "NUMBER\tSERVER\tWHY", c.Latest, func(e decisions.Example) []any {
			return []any{e.Sequence, cmp.Or(e.Name, e.ServerID, e.RequestID), e.Why}
		})
	}
	printCaveats(w, nil, sum.Warnings)
}

func tallies(all []decisions.Tally) string {
	var texts []string
	for _, t := range all {
		texts = append(texts, fmt.Sprintf("%s (%d)", t.Name, t.Count))
	}
	return strings.Join(texts, ", ")
}

func shadowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "shadow", Short: "Sum up shadow mode: where Berth would have differed from Nova, and why", Args: cobra.NoArgs,
		Example: "  berth shadow --os-cloud prod\n  berth shadow --since 7d --cause RAMWeigher -o json",
	}
	berth, out, flags := newRemote(cmd), newOutput(cmd), newSearch(cmd, "24h")
	flags.flag("cause", "cause", "List only the servers that differ by this filter or weigher")
	flags.limitTo(100)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query, err := flags.query()
		if err != nil {
			return err
		}
		var sum *decisions.ShadowSummary
		var servers []decisions.Difference
		if err := eachPage(cmd.Context(), berth, "/v1/shadow", query, func(page *decisions.ShadowSummary) (next string) {
			sum = cmp.Or(sum, page)
			sum.NextMarker, next = gather(&servers, page.Servers, page.NextMarker, *flags.limit,
				func(d decisions.Difference) uint64 { return d.Sequence })
			return next
		}); err != nil {
			return err
		}
		sum.Servers = servers
		return out.print(sum, func(w io.Writer) { printShadow(w, sum) })
	}
	return cmd
}

func printShadow(w io.Writer, sum *decisions.ShadowSummary) {
	var outcomes []decisions.Tally
	for _, outcome := range api.ShadowOutcomes {
		if count := sum.Outcomes[outcome]; count > 0 {
			outcomes = append(outcomes, decisions.Tally{Name: outcome, Count: count})
		}
	}
	printFacts(w, [][2]string{
		{"Compared", fmt.Sprintf("%d since %s", sum.Compared, cell(sum.Since))},
		{"Outcomes", tallies(outcomes)}, {"Causes", tallies(sum.Causes)},
	})
	if sum.Compared == 0 {
		fmt.Fprintln(w, "\nShadow mode is on with shadow = true in the Nova shim, or with nova_rpc.mode: shadow.")
	}
	if len(sum.Servers) > 0 {
		fmt.Fprintln(w)
		printTable(w, "TIME\tSERVER\tOUTCOME\tNOVA\tBERTH\tWHY", sum.Servers, func(d decisions.Difference) []any {
			return []any{d.At, d.ServerID, d.Outcome, d.NovaHost, d.BerthHost, d.Why}
		})
	}
	printListingEnd(w, sum.NextMarker, sum.Warnings)
}
