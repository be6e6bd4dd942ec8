package placement

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/hoststate"
)

// TraitSharing marks a provider, such as shared storage, that serves the other providers of its aggregates.
const TraitSharing = "MISC_SHARES_VIA_AGGREGATE"

type candidatesBody struct {
	Requests []struct {
		Allocations map[string]amounts  `json:"allocations"`
		Mappings    map[string][]string `json:"mappings"`
	} `json:"allocation_requests"`
	Providers map[string]struct {
		RootID string   `json:"root_provider_uuid"`
		Traits []string `json:"traits"`
	} `json:"provider_summaries"`
}

// Candidates returns the answers to the queries, in their order, by the root provider that each takes from.
// A query that names a trait or a class which Placement does not know has no candidates.
func (c *Client) Candidates(ctx context.Context, queries []url.Values) (map[string][]hoststate.Allocation, error) {
	byRoot := map[string][]hoststate.Allocation{}
	for _, query := range queries {
		var body candidatesBody
		call := c.session.Placement("allocation_candidates").WithAll(query)
		err := call.Do(ctx, http.MethodGet, nil, &body)
		switch status, _, detail := fault(err); {
		case status == http.StatusBadRequest && strings.Contains(detail, "No such "):
			continue
		case err != nil:
			return nil, err
		case body.Requests == nil:
			return nil, call.Unusable("no allocation_requests")
		}
		for _, request := range body.Requests {
			allocation := hoststate.Allocation{Resources: byProvider(request.Allocations), Mappings: request.Mappings}
			for id := range request.Allocations {
				if p := body.Providers[id]; p.RootID == id && !slices.Contains(p.Traits, TraitSharing) {
					byRoot[id] = append(byRoot[id], allocation)
				}
			}
		}
	}
	return byRoot, nil
}
