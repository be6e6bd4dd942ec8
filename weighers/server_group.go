package weighers

import (
	"context"

	"github.com/berth/berth/hoststate"
)

// byMembers scores a host by the members of a soft group that it has.
func byMembers(policy hoststate.Policy, each float64) func(Options) (Weigher, error) {
	return func(Options) (Weigher, error) {
		return func(_ context.Context, req *hoststate.Request) (Scorer, error) {
			if req.Group == nil || req.Group.Policy != policy {
				return nil, nil
			}
			return memberScorer{req, each}, nil
		}, nil
	}
}

type memberScorer struct {
	req  *hoststate.Request
	each float64
}

func (m memberScorer) Score(h *hoststate.Host) float64 {
	return m.each * float64(m.req.GroupHosts[h.Index])
}

func (m memberScorer) Scores() map[int]float64 {
	scores := make(map[int]float64, len(m.req.GroupHosts))
	for index, members := range m.req.GroupHosts {
		scores[index] = m.each * float64(members)
	}
	return scores
}
