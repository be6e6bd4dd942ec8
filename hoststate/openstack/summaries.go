package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/openstack"
)

const (
	// minSummarized is the number of providers from which one call for all of
	// them is used in place of a call for each.
	minSummarized = 4
	// maxSummaryCalls bounds the resource classes that one refresh asks about.
	maxSummaryCalls = 4
)

// summary is what allocation_candidates tells of a provider.
type summary struct {
	Resources map[string]struct {
		Used int64 `json:"used"`
	} `json:"resources"`
	Traits []string `json:"traits"`
}

type summaries map[string]*summary

func (all summaries) Check() error {
	for _, s := range all {
		if s == nil || s.Resources == nil || s.Traits == nil {
			return errors.New("a summary lacks its resources or traits")
		}
	}
	return nil
}

// shows reports whether there is a summary, and it has exactly this usage.
func (s *summary) shows(used map[string]int64) bool {
	if s == nil {
		return false
	}
	for class, resource := range s.Resources {
		if resource.Used != used[class] {
			return false
		}
	}
	return true
}

// readSummaries learns the usage and traits of many providers in a few calls, by asking
// where one unit of a class would fit. Placement leaves out the providers that
// are full in that class, so another class is tried for those. The caller reads
// singly whichever are still left out.
func readSummaries(ctx context.Context, a *openstack.Session, changed int, occupied []*provider) (summaries, error) {
	all := summaries{}
	left := slices.Clone(occupied)
	var asked []string
	for len(asked) < maxSummaryCalls {
		class, count := roomiestClass(left, asked)
		if count < minSummarized {
			if len(asked) > 0 || changed < minSummarized {
				break
			}
			class = hoststate.ClassMemoryMB
		}
		found, err := openstack.Get[summaries](ctx, a.Placement("allocation_candidates").With("resources", class+":1"),
			"provider_summaries")
		if err != nil {
			return nil, err
		}
		maps.Copy(all, found)
		asked = append(asked, class)
		left = slices.DeleteFunc(left, func(p *provider) bool { return all[p.ID] != nil })
	}
	return all, nil
}

// roomiestClass returns the class in which the most providers last had room.
func roomiestClass(among []*provider, except []string) (best string, most int) {
	counts := map[string]int{}
	for _, p := range among {
		for class, inventory := range p.inventories {
			if p.used[class] < inventory.capacity() && !slices.Contains(except, class) {
				counts[class]++
			}
		}
	}
	for _, class := range slices.Sorted(maps.Keys(counts)) {
		if counts[class] > most {
			best, most = class, counts[class]
		}
	}
	return best, most
}
