package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/locality"
)

func localityCommand(children ...*cobra.Command) *cobra.Command {
	cmd := group("locality", "List the servers that are away from their volumes", children...)
	cmd.Example = "  berth locality\n  berth locality --all --host node07 -o json"
	berth, out := newRemote(cmd), newOutput(cmd)
	host := cmd.Flags().String("host", "", "Only servers on this host")
	project := cmd.Flags().String("project", "", "Only servers of the project with this id")
	all := cmd.Flags().Bool("all", false, "List every server that has a volume")
	refresh := cmd.Flags().Bool("refresh", false, "Have Berth read the cloud now")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := localityReport(cmd.Context(), berth, url.Values{
			"host": {*host}, "project_id": {*project}, "all": {strconv.FormatBool(*all)},
			"refresh": {strconv.FormatBool(*refresh)},
		})
		if err != nil {
			return err
		}
		return out.print(report, func(w io.Writer) { printLocality(w, report) })
	}
	return cmd
}

// localityReport joins the pages of /v1/locality.
func localityReport(ctx context.Context, berth *remote, query url.Values) (*locality.Report, error) {
	var report locality.Report
	err := eachPage(ctx, berth, "/v1/locality", query, func(page *api.LocalityPage) string {
		page.Servers = append(report.Servers, page.Servers...)
		report = page.Report
		query.Del("refresh")
		return page.NextMarker
	})
	return &report, err
}

func printLocality(w io.Writer, report *locality.Report) {
	if len(report.Servers) > 0 {
		printTable(w, "INSTANCE\tNAME\tHOST\tAWAY\tVOLUMES ON", report.Servers, func(s locality.Server) []any {
			return []any{s.InstanceID, s.Name, s.Host, hoststate.GB(s.AwayGB), volumePlaces(s)}
		})
		fmt.Fprintln(w)
	}
	judged := slices.DeleteFunc(slices.Collect(report.Strays()),
		func(s locality.Stray) bool { return s.Volume.OnAttach == nil })
	if len(judged) > 0 {
		printTable(w, "VOLUME\tINSTANCE\tSTATUS\tREASON", judged, func(s locality.Stray) []any {
			return []any{s.Volume.ID, s.Server.InstanceID, s.Volume.OnAttach.Status, s.Volume.OnAttach.Reason}
		})
		fmt.Fprintln(w)
	}
	sum := report.Summary
	fmt.Fprintf(w, "Servers with volumes: %d. Away from a volume: %d. As of %s.\n",
		sum.Servers, sum.ServersAway, cell(report.ObservedAt))
	fmt.Fprintf(w, "Volumes: %s away, %s local, %s shared, %s unmapped.\n",
		hoststate.GB(sum.AwayGB), hoststate.GB(sum.LocalGB), hoststate.GB(sum.SharedGB), hoststate.GB(sum.UnmappedGB))
	if sum.DisabledGB > 0 {
		fmt.Fprintf(w, "Another %s is on other hosts, but has the locality mode disabled; --all lists it.\n",
			hoststate.GB(sum.DisabledGB))
	}
}

func volumePlaces(s locality.Server) (places []string) {
	for _, volume := range s.Volumes {
		if places = append(places, volume.Hosts...); len(volume.Hosts) == 0 {
			places = append(places, "("+string(volume.State)+")")
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}
