package allocation

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/hoststate"
)

// maxOffers limits the answer about one host.
const maxOffers = 1000

// Queries returns the parameters for GET /allocation_candidates at microversion 1.36, the fallback query second.
// A rootID confines them to that tree, unless the host has sharing providers, which in_tree would rule out.
// They leave out what [Request.Passes] can always tell: isolated aggregates, and traits that only newer hosts report.
func (r *Request) Queries(rootID string) (queries []url.Values) {
	for _, q := range r.queries {
		values := url.Values{"root_required": {traitList(r.rootRequired, r.rootForbidden)}}
		if q.policy != "" {
			values.Set("group_policy", q.policy)
		}
		for _, suffixes := range q.sameSubtree {
			values.Add("same_subtree", strings.Join(sortedSet(suffixes), ","))
		}
		for _, g := range q.groups {
			addGroup(values, g)
		}
		if key := "in_tree" + q.groups[0].RequesterID; rootID != "" && !r.sharedWith[rootID] && !values.Has(key) {
			values.Set(key, rootID)
			values.Set("limit", strconv.Itoa(maxOffers))
		}
		queries = append(queries, values)
	}
	return queries
}

func addGroup(values url.Values, g *hoststate.RequestGroup) {
	var amounts []string
	for class, amount := range g.Resources {
		amounts = append(amounts, fmt.Sprintf("%s:%d", class, amount))
	}
	values.Set("resources"+g.RequesterID, strings.Join(sortedSet(amounts), ","))
	if traits := traitList(g.RequiredTraits, g.ForbiddenTraits); traits != "" {
		values.Set("required"+g.RequesterID, traits)
	}
	for _, anyOf := range g.MemberOf {
		values.Add("member_of"+g.RequesterID, "in:"+strings.Join(sortedSet(anyOf), ","))
	}
	if len(g.ForbiddenAggregates) > 0 {
		values.Add("member_of"+g.RequesterID, "!in:"+strings.Join(sortedSet(g.ForbiddenAggregates), ","))
	}
	if g.InTree != "" {
		values.Set("in_tree"+g.RequesterID, g.InTree)
	}
}

func traitList(required, forbidden []string) string {
	list := slices.Clone(required)
	for _, trait := range forbidden {
		list = append(list, "!"+trait)
	}
	return strings.Join(list, ",")
}
