package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler/decide"
)

// peers is the other members of a server's anti-affinity group, hard or soft. They may be replicas of
// one database, which must not lose two copies with one machine.
type peers struct {
	ids []string
	// dataOn names, for each host that holds a volume of theirs or is being given one, a member that it is of.
	dataOn map[string]string
}

func (c chooser) peersOf(ctx context.Context, server *Server) (p peers, _ error) {
	if err := c.scheduler.View(func(s *hoststate.Snapshot) {
		if g := groupOf(s, server); decide.Spreads(g) {
			p.ids = slices.DeleteFunc(slices.Clone(g.Members), func(id string) bool { return id == server.ID })
		}
	}); err != nil || len(p.ids) == 0 {
		return p, err
	}
	var members []Server
	for _, id := range p.ids {
		member, err := c.cloud.Server(ctx, id)
		if err == nil {
			members = append(members, member)
		} else if !errors.Is(err, hoststate.ErrNotFound) {
			return p, err
		}
	}
	p.dataOn = map[string]string{}
	return p, c.scheduler.View(func(s *hoststate.Snapshot) {
		for i := range members {
			for _, host := range homesOf(s, &members[i]) {
				p.dataOn[host] = members[i].ID
			}
		}
		for _, move := range c.migrating {
			if h := s.Locate(move.To, "").Host; h != nil && slices.Contains(p.ids, move.Server) {
				p.dataOn[h.Name] = move.Server
			}
		}
	})
}

// rank is 1 for a host with their data, which a volume goes to only if no other will do, and 0 for the rest.
func (p peers) rank(host string) int {
	if p.dataOn[host] != "" {
		return 1
	}
	return 0
}
