package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
)

// shownCases is how many of the worst cases a table has.
const shownCases = 20

func headroomCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "headroom [--lose HOST,... | --lose-any KIND]",
		Short: "Tell what losing hosts would do",
		Long: `Tell which servers could be placed again if hosts were lost, which could not and why,
and which volumes would lose their only copy. Without a flag, it tries each host.

It asks a running Berth, or works offline with --inventory. Nothing is changed.`,
		Example: `  berth headroom
  berth headroom --lose node01,node02
  berth headroom --inventory cloud.yaml --lose-any rack -o json`,
		Args: cobra.NoArgs,
	}
	planner, out := newPlanner(cmd, build), newOutput(cmd)
	var loss planning.Loss
	cmd.Flags().StringSliceVar(&loss.Hosts, "lose", nil, "These `hosts` fail together")
	cmd.Flags().StringVar(&loss.Any, "lose-any", "",
		"Any one of this `kind` fails: host, zone, or a key of aggregates' metadata")
	cmd.MarkFlagsMutuallyExclusive("lose", "lose-any")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("lose") && !cmd.Flags().Changed("lose-any") {
			loss.Any = hoststate.DomainHost
		}
		answer, err := ask(planner, http.MethodPost, "/v1/headroom", loss,
			func(p api.Planning) (*planning.Headroom, error) { return p.Headroom(cmd.Context(), &loss) })
		if err != nil {
			return err
		}
		return out.print(answer, func(w io.Writer) { printHeadroom(w, loss, answer) })
	}
	return cmd
}

func printHeadroom(w io.Writer, loss planning.Loss, a *planning.Headroom) {
	verdict := cell(a.Survives)
	if a.Survives && !a.Exact {
		verdict += ", as far as Berth can tell"
	}
	if loss.Any == "" {
		fmt.Fprintf(w, "The cloud survives that loss: %s.\n", verdict)
	} else {
		fmt.Fprintf(w, "The cloud survives losing any one %s: %s. Cases that fail: %d of %d.\n\n",
			cell(loss.Any), verdict, a.FailingCases, a.TotalCases)
		printTable(w, "LOST\tHOSTS\tPLACED\tSTRANDED\tVOLUMES LOST", a.Cases[:min(len(a.Cases), shownCases)],
			func(c planning.Case) []any {
				return []any{c.Name, len(c.Lost), c.Counts.Placed, c.Counts.Stranded, c.Counts.DataLost}
			})
	}
	if len(a.Cases) > 0 && (loss.Any == "" || !a.Survives) {
		printCase(w, &a.Cases[0])
	}
	printCaveats(w, a.Delegated, a.Warnings)
}

func printCase(w io.Writer, c *planning.Case) {
	servers := slices.Concat(c.Stranded, c.Placed)
	if c.Name != "" {
		fmt.Fprintf(w, "\nThe worst case is %s.\n", cell(c.Name))
		servers = c.Stranded
	}
	if len(servers) > 0 {
		fmt.Fprintln(w)
		printTable(w, "INSTANCE\tNAME\tFROM\tTO\tWHY NOT", servers, func(s planning.Evacuee) []any {
			return []any{s.InstanceID, s.Name, s.From, cmp.Or(s.To, "(stranded)"), s.Reason}
		})
	}
	if len(c.Volumes) > 0 {
		fmt.Fprintln(w)
		printTable(w, "VOLUME LOST\tSIZE\tPROJECT\tUSED BY", c.Volumes, func(v planning.LostVolume) []any {
			return []any{v.ID, hoststate.GB(v.SizeGB), v.ProjectID, v.Servers}
		})
	}
	if c.NeedsNamedHosts {
		fmt.Fprintln(w, "\nEvacuate to the hosts that are planned: the scheduler's own choices would strand more.")
	}
}
