package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/cli/client"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/report/explain"
	"github.com/berth/berth/internal/scheduler"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain NAME|ID", Short: "Show how a running Berth decided on a server or a request",
		Args: cobra.ExactArgs(1),
		Long: `Show how a running Berth decided on a server or a request: the server's state,
and each recent decision on it, oldest first. If there is none, or none that
accounts for a failure, the server's request is judged now, as a dry run.

Give a server's name, the id of a server, a volume or a claim, or an X-OpenStack-Request-ID.

A project's member, who may not read decisions, is told why their own server was refused.`,
		Example: "  berth explain web-1 --os-cloud prod\n" +
			"  berth explain req-5d1c0c0e-8f0b-4b53-8a3e-2c9f6f1d7a42 -o json",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		of := "?of=" + url.QueryEscape(args[0])
		err := getAndPrint(berth, out, "/v1/explain"+of, printExplanation)
		if client.Status(err) == http.StatusForbidden {
			return getAndPrint(berth, out, "/v1/refusals/own"+of, printOwnRefusals)
		}
		return err
	}
	return cmd
}

func printOwnRefusals(w io.Writer, own *explain.OwnRefusals) {
	refusals := own.Refusals
	if own.JudgedNow != nil {
		fmt.Fprint(w, judgedNow)
		refusals = []decisions.OwnRefusal{*own.JudgedNow}
	}
	for i, r := range slices.Backward(refusals) {
		printFacts(w, [][2]string{
			{"Server", r.ServerID}, {"Name", r.Name}, {"Request", r.RequestID}, {"Time", cell(r.At)},
			{"Outcome", r.Outcome}, {"Why", r.Reason},
		})
		if i > 0 {
			fmt.Fprintln(w)
		}
	}
}

const judgedNow = "Judged now, on the cloud as it is now. This is not what was decided then.\n\n"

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
		section("Berth has no record of the server: it was not asked, or the record is gone.\n")
	}
	if x.JudgedNow != nil {
		section(judgedNow)
		printRecord(w, x.JudgedNow)
	}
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
	for i, server := range r.Each()[:len(r.Placements)] {
		decision.Placements[i].InstanceID = server.ID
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
	var placed, shadow string
	if len(r.Placements) > 0 && asked.VolumeOperation == "" {
		p := cmp.Or(r.PlacementOf(r.Matched), &r.Placements[0])
		if weights = shares(p.Weights); len(p.Weights) == 0 && len(p.Alternates) == 0 && !r.Replayed {
			weights = []string{"none ran, as only one host was left"}
		}
		if len(r.Placements) > 1 {
			placed = fmt.Sprintf("%s on %s", cmp.Or(r.Matched, r.Each()[0].ID), p.Host)
		}
	}
	if r.Shadow != nil {
		shadow = strings.TrimSuffix(r.Shadow.Outcome+": "+r.Shadow.Why, ": ")
	}
	var number string
	if r.Sequence > 0 {
		number = fmt.Sprint(r.Sequence)
	}
	outcome := r.Outcome
	if r.Replayed {
		outcome += ", by an earlier decision"
	} else if outcome == decisions.Placed && asked.DryRun {
		outcome = "would be placed"
	}
	return [][2]string{
		{"Decision", number},
		{"Request", r.RequestID},
		{"Name", asked.Name},
		{"Time", fmt.Sprintf("%s, in %.3f ms", cell(r.At), r.TookMS)},
		{"Project", asked.ProjectID},
		{"Asked", describeAsked(asked)},
		{"Zone", asked.AvailabilityZone},
		{"Hints", pairs(asked.Hints)},
		{"Volumes", strings.Join(volumes, ", ")},
		{"Labels", pairs(asked.Labels)},
		{"Outcome", outcome},
		{"Why", r.Message},
		{"Shadow mode", shadow},
		{"Placed", placed},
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
