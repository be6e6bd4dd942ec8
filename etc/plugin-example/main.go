// A berth with one more filter: the hint rack=r1 keeps a server in that rack.
package main

import (
	"context"
	"slices"

	"github.com/berth/berth/cmd/berth/app"
	"github.com/berth/berth/filters"
	"github.com/berth/berth/hoststate"
)

type inRack string

func (r inRack) Passes(h *hoststate.Host) bool { return slices.Contains(h.Metadata["rack"], string(r)) }
func (r inRack) Reason(*hoststate.Host) string { return "is not in rack " + string(r) }

func newRackFilter(filters.Options) (filters.Filter, error) {
	return func(_ context.Context, req *hoststate.Request) (filters.Check, error) {
		if rack := req.Hints.First("rack"); rack != "" {
			return inRack(rack), nil
		}
		return nil, nil // The filter does not apply.
	}, nil
}

func main() {
	app.Main(app.Plugins{Filters: []filters.Definition{
		{Name: "RackFilter", Hints: []string{"rack"}, New: newRackFilter},
	}})
}
