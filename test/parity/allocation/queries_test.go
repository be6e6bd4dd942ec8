//go:build parity

// Package allocation compares Berth's questions for Placement with those of Nova's own code.
package allocation

import (
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/match/allocation"
	"github.com/berth/berth/test/parity"
)

var isolated = []*hoststate.Aggregate{
	{ID: id(1), Metadata: map[string]string{"trait:CUSTOM_A": "required"}},
	{ID: id(2), Metadata: map[string]string{"trait:CUSTOM_A": "required", "trait:CUSTOM_B": "required"}},
	{ID: id(3), Metadata: map[string]string{"trait:HW_CPU_HYPERTHREADING": "required", "trait:CUSTOM_C": "forbidden"}},
	{ID: id(4), Metadata: map[string]string{"trait:COMPUTE_IMAGE_TYPE_RAW": "required"}},
}

const secret = "COMPUTE_SECURITY_TPM_SECRET_SECURITY_"

// siblings pairs each trait that Berth requires only of hosts that report its like with one such.
var siblings = map[string]string{
	"COMPUTE_SECURITY_TPM_TIS": "COMPUTE_SECURITY_TPM_CRB", "COMPUTE_SECURITY_TPM_CRB": "COMPUTE_SECURITY_TPM_TIS",
	secret + "USER": secret + "HOST",
}

func TestQueriesAreNovas(t *testing.T) {
	var release int
	parity.Ask(t, nil, &release, "queries.py", "--release")
	g := generator{rand.New(rand.NewPCG(parity.Seed(t), 0)), release == 26}
	cases := make([]testCase, 2000)
	for i := range cases {
		cases[i] = g.testCase()
	}
	var answers []struct {
		Invalid    string
		Queries    []string
		SharedCPUs int
	}
	parity.Ask(t, map[string]any{"Cases": cases, "Aggregates": isolated}, &answers, "queries.py")
	require.Len(t, answers, len(cases))

	var same, refused int
	for i, c := range cases {
		nova := answers[i]
		if nova.Invalid != "" {
			continue
		}
		req := c.Spec.Request
		about := []any{"case %d: %v, %v, %+v, Nova asks %v", i, req.Flavor, req.Image, c, nova.Queries}
		req.Topology.Cells = []hoststate.GuestCell{{Shared: nova.SharedCPUs}}
		ours, err := allocation.New(c.Spec, c.Options)
		if placementRefuses(t, nova.Queries[0]) {
			require.Error(t, err, about...)
			refused++
			continue
		}
		require.NoError(t, err, about...)
		queries := ours.Queries("")
		nova.Queries = slices.DeleteFunc(nova.Queries, func(query string) bool { return placementRefuses(t, query) })
		require.Len(t, queries, len(nova.Queries), about...)
		for j, got := range queries {
			want := parse(t, nova.Queries[j])
			want.Del("limit")
			checkLocalRules(t, ours, want, about)
			if g.zed { // Zed's hosts report this trait with the resource, and its scheduler asks only for the resource.
				take(got, "required", "HW_CPU_X86_AMD_SEV")
			}
			require.Equal(t, parse(t, want.Encode()), parse(t, got.Encode()), about...)
		}
		same++
	}
	t.Logf("of %d requests, %d have the same queries, and both refuse %d", len(cases), same, refused)
	require.Greater(t, same, len(cases)/2)
}

// checkLocalRules takes out of Nova's query what Berth checks for each host itself, and checks that it does.
func checkLocalRules(t *testing.T, ours *allocation.Request, query url.Values, about []any) {
	for _, aggregate := range isolated {
		h := &hoststate.Host{Membership: &hoststate.Membership{Aggregates: []*hoststate.Aggregate{aggregate}}}
		require.Equal(t, take(query, "member_of", aggregate.ID), !ours.Passes(h), about...)
	}
	for trait, sibling := range siblings {
		if take(query, "required", trait) || take(query, "root_required", trait) {
			h := &hoststate.Host{Providers: []hoststate.Provider{{Traits: []string{sibling}}}}
			require.Contains(t, ours.Reason(h), "lacks the trait COMPUTE_SECURITY_TPM_", about...)
		}
	}
	// Berth's hosts are Nova's compute nodes, and no other service's providers.
	take(query, "root_required", "OWNER_NOVA")
}

func parse(t *testing.T, query string) url.Values {
	values, err := url.ParseQuery(query)
	require.NoError(t, err)
	for _, list := range values {
		slices.Sort(list)
	}
	return values
}

// take removes an item from a parameter's lists, and reports whether it was there.
func take(query url.Values, key, item string) (found bool) {
	values := query[key]
	query.Del(key)
	for _, value := range values {
		start := strings.Index(value, ":") + 1
		items := strings.Split(value[start:], ",")
		if i := slices.Index(items, item); i >= 0 {
			found, items = true, slices.Delete(items, i, i+1)
		}
		if len(items) > 0 {
			query.Add(key, value[:start]+strings.Join(items, ","))
		}
	}
	return found
}

// placementRefuses reports whether a query is one of those to which Placement answers 400.
func placementRefuses(t *testing.T, text string) bool {
	query, groups, numbered := parse(t, text), 0, 0
	for key := range query {
		value := query.Get(key)
		if suffix, isGroup := strings.CutPrefix(key, "resources"); isGroup {
			if groups++; suffix != "" {
				numbered++
			}
			if value == "" {
				return true
			}
		}
		items := strings.Split(value, ",")
		if slices.ContainsFunc(items, func(trait string) bool { return slices.Contains(items, "!"+trait) }) {
			return true
		}
	}
	return groups == 0 || numbered > 1 && !query.Has("group_policy")
}
