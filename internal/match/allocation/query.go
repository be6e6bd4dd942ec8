package allocation

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/berth/berth/hoststate"
)

const (
	maxGroups = 256
	// maxAmount is the most that Placement can store.
	maxAmount = math.MaxInt32
)

var (
	// Names are checked so that none can pass for a query's own syntax.
	placementName = regexp.MustCompile(`^[A-Z0-9_]{1,255}$`)
	identifier    = regexp.MustCompile(`^[\w-]{1,64}$`)
	// pciGroup matches the suffix of a device from a flavor's PCI alias: the PCI request's id and a count.
	pciGroup = regexp.MustCompile(`^[0-9a-f-]{36}-\d+$`)
)

// query is one question for Placement.
type query struct {
	bySuffix groups
	// groups is in order of suffix, so the unnumbered group is first.
	groups      []*hoststate.RequestGroup
	policy      string
	sameSubtree [][]string
	total       map[string]int64

	hasAggregates bool
	slots         []slot
	// plain is the whole query as one slot, if it is one group that names no aggregate and no tree.
	plain *slot
	// contested lists the classes that several groups take.
	contested []string
	// subtrees is sameSubtree, as indexes of slots in ascending order.
	subtrees [][]int
}

// slot is what one provider must give: a numbered group, or one class of the unnumbered group.
type slot struct {
	group *hoststate.RequestGroup
	needs []need
	// last marks the slot that completes the unnumbered group.
	numbered, last, pci bool
}

type need struct {
	class  string
	amount int64
}

func newQuery(spec Spec, pinning bool) (*query, error) {
	specs := spec.Request.Flavor.ExtraSpecs
	gs := flavorGroups(specs)
	gs.get("")
	fromFlavor := len(gs) - 1
	if err := gs.complete(spec, pinning); err != nil {
		return nil, err
	}
	if len(gs) > maxGroups {
		return nil, fmt.Errorf("the request has %d request groups, and the limit is %d", len(gs), maxGroups)
	}
	q := &query{bySuffix: gs, sameSubtree: spec.SameSubtree, total: map[string]int64{}}
	numbered := 0
	for _, suffix := range slices.Sorted(maps.Keys(gs)) {
		g := gs[suffix]
		maps.DeleteFunc(g.Resources, func(_ string, amount int64) bool { return amount == 0 })
		g.RequiredTraits, g.ForbiddenTraits = sortedSet(g.RequiredTraits), sortedSet(g.ForbiddenTraits)
		aggregates := len(g.MemberOf) + len(g.ForbiddenAggregates)
		if len(g.Resources)+len(g.RequiredTraits)+len(g.ForbiddenTraits)+aggregates == 0 {
			continue
		}
		if err := checkGroup(g); err != nil {
			return nil, fmt.Errorf("%s: %w", groupName(g), err)
		}
		q.groups, q.hasAggregates = append(q.groups, g), q.hasAggregates || aggregates > 0
		for class, amount := range g.Resources {
			q.total[class] += amount
		}
		if suffix != "" {
			numbered++
		}
	}
	switch policy := specs["group_policy"]; {
	case len(q.groups) == 0:
		return nil, errors.New("the request asks for no resources")
	case policy == "none" || policy == "isolate":
		q.policy = policy
	case numbered > 1 && fromFlavor > 1:
		return nil, errors.New("the flavor has several numbered request groups and no group_policy")
	case numbered > 1:
		q.policy = "none"
	}
	return q, q.fillSlots()
}

func (q *query) fillSlots() error {
	for _, g := range q.groups {
		var needs []need
		for _, class := range slices.Sorted(maps.Keys(g.Resources)) {
			needs = append(needs, need{class, g.Resources[class]})
			if g.Resources[class] < q.total[class] && !slices.Contains(q.contested, class) {
				q.contested = append(q.contested, class)
			}
		}
		whole := slot{group: g, needs: needs, numbered: true, pci: pciGroup.MatchString(g.RequesterID)}
		if len(q.groups) == 1 && !q.hasAggregates && g.InTree == "" {
			q.plain = &whole
		}
		if g.RequesterID != "" {
			q.slots = append(q.slots, whole)
			continue
		}
		for i := range needs {
			q.slots = append(q.slots, slot{group: g, needs: needs[i : i+1], last: i == len(needs)-1})
		}
	}
	for _, suffixes := range q.sameSubtree {
		var subtree []int
		for _, suffix := range suffixes {
			i := slices.IndexFunc(q.slots, func(s slot) bool { return s.numbered && s.group.RequesterID == suffix })
			if i < 0 {
				return fmt.Errorf("same_subtree names %.64q, which is no request group", suffix)
			}
			subtree = append(subtree, i)
		}
		if len(subtree) == 0 {
			return errors.New("same_subtree names no request group")
		}
		slices.Sort(subtree)
		q.subtrees = append(q.subtrees, subtree)
	}
	return nil
}

func checkGroup(g *hoststate.RequestGroup) error {
	if len(g.Resources) == 0 {
		return errors.New("it asks for no resources")
	}
	for class, amount := range g.Resources {
		if !placementName.MatchString(class) {
			return fmt.Errorf("%.64q is not the name of a resource class", class)
		}
		if amount < 0 || amount > maxAmount {
			return fmt.Errorf("%d %s is outside 0 to %d", amount, class, maxAmount)
		}
	}
	aggregates := append(slices.Concat(g.MemberOf...), g.ForbiddenAggregates...)
	for _, id := range append(aggregates, g.RequesterID, g.InTree) {
		if id != "" && !identifier.MatchString(id) {
			return fmt.Errorf("%.64q is not an id", id)
		}
	}
	return checkTraits(g.RequiredTraits, g.ForbiddenTraits)
}

// checkTraits takes sorted lists.
func checkTraits(required, forbidden []string) error {
	for _, trait := range slices.Concat(required, forbidden) {
		if !placementName.MatchString(trait) {
			return fmt.Errorf("%.64q is not the name of a trait", trait)
		}
	}
	for _, trait := range required {
		if _, both := slices.BinarySearch(forbidden, trait); both {
			return fmt.Errorf("the trait %s is both required and forbidden", trait)
		}
	}
	return nil
}

func groupName(g *hoststate.RequestGroup) string {
	if g.RequesterID == "" {
		return "the unnumbered request group"
	}
	return fmt.Sprintf("request group %.64s", g.RequesterID)
}
