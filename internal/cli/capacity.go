package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/server"
)

func capacityCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity [--flavor NAME | --request FILE]",
		Short: "Count how many more instances fit",
		Long: `Count how many more instances of a flavor or a request fit, by zone, and say what runs
out first. Without either, list every flavor and the room that is stranded.

It asks a running Berth, or works offline with --inventory. Nothing is claimed.`,
		Example: `  berth capacity
  berth capacity --flavor large --zone a
  berth capacity --volume-gb 100 --volume-type longhorn
  berth capacity --inventory cloud.yaml --request boot.json -o json`,
		Args: cobra.NoArgs,
	}
	planner, out, flags := newPlanner(cmd, build), newOutput(cmd), cmd.Flags()
	file := flags.String("request", "", "JSON `file` with a body of POST /v1/schedule, or - for standard input")
	flavor := flags.String("flavor", "", "The flavor's id; on an inventory, its name works too")
	zone := flags.String("zone", "", "Only in this availability zone")
	volumeGB := flags.Float64("volume-gb", 0,
		"Each with a new volume of this size on its host; without --flavor, count such volumes")
	volumeType := flags.String("volume-type", "", "That volume's type, or storage class")
	for _, part := range []string{"flavor", "zone", "volume-gb", "volume-type"} {
		cmd.MarkFlagsMutuallyExclusive("request", part)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request := map[string]any{}
		if flags.Changed("request") {
			if err := readJSON(cmd, *file, &request); err != nil {
				return printFailure(out, *file, err)
			}
			return showCapacity(cmd.Context(), planner, out, request)
		}
		if flags.Changed("flavor") {
			request["flavor"] = map[string]any{"name": *flavor}
		}
		if flags.Changed("zone") {
			request["availability_zone"] = *zone
		}
		if flags.Changed("volume-gb") || flags.Changed("volume-type") {
			request["volumes"] = []any{map[string]any{"size_gb": *volumeGB, "volume_type": *volumeType}}
			request["locality"] = hoststate.StrictLocal
		}
		if len(request) == 1 && flags.Changed("zone") {
			return server.BadInput(errors.New(
				"--zone needs --flavor or --volume-gb; the table of all flavors has each zone"))
		} else if len(request) > 0 {
			return showCapacity(cmd.Context(), planner, out, request)
		}
		table, err := ask(planner, http.MethodGet, "/v1/capacity", nil,
			func(p api.Planning) (*planning.Table, error) { return p.Planner.Table(cmd.Context()) })
		if err != nil {
			return err
		}
		return out.print(table, func(w io.Writer) { printFlavors(w, table) })
	}
	return cmd
}

// showCapacity takes a body of POST /v1/schedule, or one of POST /v1/capacity, which wraps that in "request".
func showCapacity(ctx context.Context, planner *planner, out *output, request map[string]any) error {
	if request["request"] == nil {
		request = map[string]any{"request": request}
	}
	body, err := json.Marshal(request)
	if err != nil { // A flag's value, such as NaN, that JSON cannot hold.
		return server.BadInput(api.Invalid("request", "%v", err))
	}
	capacity, err := ask(planner, http.MethodPost, "/v1/capacity", jsontext.Value(body),
		func(p api.Planning) (*planning.Capacity, error) {
			var decoded api.CapacityRequest
			if err := decodeAsAPI(request, &decoded); err != nil {
				return nil, err
			}
			return p.Capacity(ctx, &decoded)
		})
	if err != nil {
		return err
	}
	return out.print(capacity, func(w io.Writer) { printCapacity(w, countedBy(request), capacity) })
}

// countedBy names what a body of POST /v1/capacity counts. Without a flavor that is its volumes alone.
func countedBy(body map[string]any) string {
	request, _ := body["request"].(map[string]any)
	switch volumes, _ := request["volumes"].([]any); {
	case request["flavor"] != nil:
		return "Instances"
	case len(volumes) == 1:
		return "Volumes"
	}
	return "Sets of these volumes"
}

func printCapacity(w io.Writer, counted string, c *planning.Capacity) {
	fmt.Fprintf(w, "%s that fit: %s. What runs out first: %s.\n", counted, fitsOf(c), cell(runsOut(c)))
	if c.FitsLocal != nil && *c.FitsLocal != c.Fits {
		fmt.Fprintf(w, "With all volumes on their own hosts: %d.\n", *c.FitsLocal)
	}
	fmt.Fprintln(w)
	printTable(w, "ZONE\tFITS", slices.Sorted(maps.Keys(c.Zones)),
		func(zone string) []any { return []any{zone, c.Zones[zone]} })
	fmt.Fprintln(w)
	printTable(w, "STOPPED BY\tHOSTS\tFITS\tFOR EXAMPLE", c.Limits, func(l planning.Limit) []any {
		return []any{l.Filter, l.Hosts, l.Fits, l.Example}
	})
	fmt.Fprintf(w, "\nLeft over after that: %s.\n", describeRoom(c.LeftOver))
	printCaveats(w, c.Delegated, c.Warnings)
}

func fitsOf(c *planning.Capacity) string {
	if !c.Exact {
		return fmt.Sprint("about ", c.Fits)
	}
	return fmt.Sprint(c.Fits)
}

func runsOut(c *planning.Capacity) string {
	switch {
	case len(c.Limits) == 0:
		return ""
	case c.Limits[0].RunsOut == "":
		return "no host passes " + c.LimitedBy
	}
	return c.Limits[0].RunsOut
}

func describeRoom(a planning.Amounts) string {
	return fmt.Sprintf("%d vCPUs, %d MB of memory, %d GB of disk", a.VCPUs, a.MemoryMB, a.DiskGB)
}

func printFlavors(w io.Writer, t *planning.Table) {
	if len(t.Flavors) > 0 {
		const header = "FLAVOR\tVCPUS\tMEMORY MB\tDISK GB\tFITS\tRUNS OUT\tBY ZONE"
		printTable(w, header, t.Flavors, func(f planning.FlavorCapacity) []any {
			var zones []string
			for _, zone := range slices.Sorted(maps.Keys(f.Zones)) {
				zones = append(zones, fmt.Sprintf("%s=%d", zone, f.Zones[zone]))
			}
			return []any{
				f.Name, f.Size.VCPUs, f.Size.MemoryMB, f.Size.DiskGB, fitsOf(&f.Capacity), runsOut(&f.Capacity), zones,
			}
		})
		fmt.Fprintln(w)
	}
	if len(t.StrandedHosts) > 0 {
		printTable(w, "MOST STRANDED ON\tVCPUS\tMEMORY MB\tDISK GB", t.StrandedHosts[:min(len(t.StrandedHosts), 5)],
			func(h planning.StrandedHost) []any { return []any{h.Host, h.VCPUs, h.MemoryMB, h.DiskGB} })
		fmt.Fprintln(w)
	}
	if t.Free != (planning.Amounts{}) {
		fmt.Fprintf(w, "Free: %s.\n", describeRoom(t.Free))
	}
	if t.Stranded != nil {
		fmt.Fprintf(w, "Stranded: %s.\n", describeRoom(*t.Stranded))
	}
	fmt.Fprintf(w, "Room in local pools: %s. The largest volume that fits: %s.\n",
		hoststate.GB(t.Pools.RoomGB), hoststate.GB(t.Pools.LargestVolumeGB))
	printCaveats(w, nil, t.Warnings)
}
