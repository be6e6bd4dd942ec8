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

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/report/explain"
	"github.com/berth/berth/internal/scheduler"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain NAME|ID", Short: "Show how a running Berth decided on a server or a request", Args: cobra.ExactArgs(1),
		Long: `Show how a running Berth decided on a server or a request: the server's state,
and each recent decision on it, oldest first. If there is none, or none that
accounts for a failure, the server's request is judged now, as a dry run.

Give a server's name, the id of a server, a volume or a claim, or an X-OpenStack-Request-ID.`,
		Example: "  berth explain web-1 --os-cloud prod\n" +
			"  berth explain req-5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42 -o json",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var x explain.Explanation
		if err := berth.call(cmd.Context(), http.MethodGet, "/v1/explain?of="+url.QueryEscape(args[0]), nil,
			&x); err != nil {
			return err
		}
		return out.print(x, func(w io.Writer) { printExplanation(w, &x) })
	}
	return cmd
}

func printExplanation(w io.Writer, x *explain.Explanation) {
	var between string
	section := func(heading string) {
		fmt.Fprint(w, between, heading)
		between = "\n---\n\n"
	}
	var state [][2]string
	if s := x.Server; s != nil {
		state = [][2]string{
			{"Server", s.Name + " (" + s.ID + ")"}, {"Status", s.Status}, {"Host", s.Host},
			{"Failed action", s.FailedAction}, {"Nova's fault", s.Fault},
		}
	}
	for _, warning := range x.Warnings {
		state = append(state, [2]string{"Warning", warning})
	}
	if state != nil {
		section("")
		printFacts(w, state)
	}
	if x.NextMarker != "" {
		section(fmt.Sprintf("Only the last %d decisions are shown.\n", len(x.Decisions)))
	}
	for _, record := range slices.Backward(x.Decisions) {
		section("")
		printRecord(w, record)
	}
	if len(x.Decisions) == 0 {
		section("This Berth has no record of the server: it was not asked, another replica was, or the record is gone.\n")
	}
	if x.JudgedNow != nil {
		section("Judged now, on the cloud as it is now. This is not what was decided then.\n\n")
		printRecord(w, x.JudgedNow)
	}
}

func printFacts(w io.Writer, facts [][2]string) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, fact := range facts {
		if fact[1] != "" {
			fmt.Fprintf(table, "%s:\t%s\n", fact[0], cell(fact[1]))
		}
	}
	_ = table.Flush() // w is print's buffer.
}

func printRecord(w io.Writer, r *decisions.Record) {
	printFacts(w, factsOf(r))
	if len(r.Placements)+len(r.Filters) == 0 {
		return
	}
	if r.Request.VolumeOperation != "" {
		printPoolChoice(w, &r.Decision)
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

func printPoolChoice(w io.Writer, d *scheduler.Decision) {
	if len(d.Placements) > 0 {
		fmt.Fprintln(w)
		printTable(w, "POOL\tHOST\tLOCAL", d.Placements, func(p scheduler.Placement) []any {
			return []any{p.Pools[0].Pool, p.Host, p.Local}
		})
	}
	fmt.Fprintln(w)
	printStages(w, d, "POOL")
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
	outcome := r.Outcome
	if r.Replayed {
		outcome += ", by an earlier decision"
	} else if outcome == decisions.Placed && asked.DryRun {
		outcome = "would be placed"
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
		{"Outcome", outcome},
		{"Why", r.Message},
		{"Weighers", strings.Join(weights, " ")},
	}
}

func describeAsked(asked *decisions.Summary) string {
	if asked.VolumeOperation != "" {
		text := fmt.Sprintf("%s a volume, which takes %g GB", asked.VolumeOperation, asked.Volumes[0].SizeGB)
		for _, server := range asked.InstanceIDs[1:] {
			text += ", for server " + server
		}
		return text
	}
	if asked.Flavor == "" && asked.VCPUs+asked.MemoryMB+asked.RootGB == 0 {
		return "" // It was refused before its flavor was known.
	}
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
