package cli

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/server"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain ID", Short: "Show how a running Berth decided on an instance or a request", Args: cobra.ExactArgs(1),
		Long: `Show how a running Berth decided on an instance or a request: each recent
decision that concerns the id, oldest first. ID is a server's or a claim's id,
or an X-OpenStack-Request-ID.`,
		Example: "  berth explain 0b0e3f5c-6a53-4c1e-9d0e-1f7a4c2b9e11\n" +
			"  berth explain req-5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42 -o json",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := scheduler.CheckID("ID", args[0]); err != nil {
			return server.BadInput(err)
		}
		var page api.DecisionsPage
		if err := berth.call(cmd.Context(), http.MethodGet, "/v1/decisions/"+url.PathEscape(args[0]), nil,
			&page); err != nil {
			return err
		}
		return out.print(page, func(w io.Writer) {
			if page.NextMarker != "" {
				fmt.Fprintf(w, "Only the last %d decisions are shown.\n\n", len(page.Decisions))
			}
			for i, record := range slices.Backward(page.Decisions) {
				if printRecord(w, record); i > 0 {
					fmt.Fprint(w, "\n---\n\n")
				}
			}
		})
	}
	return cmd
}

func printRecord(w io.Writer, r *decisions.Record) {
	facts := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, fact := range factsOf(r) {
		if fact[1] != "" {
			fmt.Fprintf(facts, "%s:\t%s\n", fact[0], cell(fact[1]))
		}
	}
	_ = facts.Flush() // w is print's buffer.
	if len(r.Placements)+len(r.Filters) == 0 {
		return
	}
	decision := r.Decision
	decision.Placements = slices.Clone(r.Placements)
	for server, provisional := range r.Servers {
		if at := slices.IndexFunc(r.Placements, func(p scheduler.Placement) bool {
			return p.InstanceID == provisional
		}); at >= 0 {
			decision.Placements[at].InstanceID = server
		}
	}
	fmt.Fprintln(w)
	printDecision(w, &decision)
	if r.HostsOmitted > 0 {
		fmt.Fprintf(w, "\nThe verdicts on %d more hosts were not kept.\n", r.HostsOmitted)
	}
}

func factsOf(r *decisions.Record) [][2]string {
	asked := &r.Request
	var volumes, weights []string
	for _, v := range asked.Volumes {
		if v.ID == "" {
			v.ID = fmt.Sprintf("a new one of %g GB", v.SizeGB)
		}
		volumes = append(volumes, v.ID)
	}
	if len(r.Placements) > 0 {
		weights = shares(r.Placements[0].Weights)
	}
	return [][2]string{
		{"Request", r.RequestID},
		{"Time", fmt.Sprintf("%s, in %.3f ms", r.At.Format(time.RFC3339), r.TookMS)},
		{"Project", asked.ProjectID},
		{"Asked", describeAsked(asked)},
		{"Zone", asked.AvailabilityZone},
		{"Hints", pairs(asked.Hints)},
		{"Volumes", strings.Join(volumes, ", ")},
		{"Labels", pairs(asked.Labels)},
		{"Outcome", r.Outcome + map[bool]string{true: ", by an earlier decision"}[r.Replayed]},
		{"Why", r.Message},
		{"Weighers", strings.Join(weights, " ")},
	}
}

func describeAsked(asked *decisions.Summary) string {
	text := fmt.Sprintf("%d vCPU, %d MB, %d GB", asked.VCPUs, asked.MemoryMB, asked.RootGB)
	if asked.Flavor != "" {
		text = asked.Flavor + " (" + text + ")"
	}
	text = fmt.Sprintf("%d x %s", asked.Instances, text)
	if asked.Move {
		text += ", to move"
	}
	if asked.DryRun {
		text += ", as a dry run"
	}
	return text
}

func pairs[V any](values map[string]V) string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		texts = append(texts, key+"="+cell(values[key]))
	}
	return strings.Join(texts, " ")
}
