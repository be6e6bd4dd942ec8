package planning

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

const (
	// maxTries bounds the steps of all searches for one answer. A case gets minTries even when those are used up.
	maxTries, minTries = 100_000, 50
	// maxIgnored is how many lost hosts a request rules out by name, which only makes its refusal plainer.
	maxIgnored = 64
)

// evacuator places the servers of lost hosts, one case after another.
type evacuator struct {
	*Model
	tries     int
	delegated []scheduler.Delegation
	// These count what the warnings tell of.
	unsized, bySizeOnly, gaveUp, mightFit, together, zoneAssumed int
}

// evacuee is a server that needs a host.
type evacuee struct {
	*Server
	size hoststate.Used
	// job is nil if its request is refused whatever the hosts.
	job *scheduler.Job
	// class is the same for servers that can stand in for each other. It is set only if one is stranded.
	class   string
	to, why string
}

// follows reports whether the server can go only where another is, which may not have a host yet.
func (s *evacuee) follows() bool { return len(s.Request.Hints["same_host"]) > 0 }

// evacuate fills in a case's servers, and leaves the model as it was. cases is how many are left, this one included.
func (e *evacuator) evacuate(ctx context.Context, c *Case, cases int) error {
	defer e.Undo(e.Savepoint())
	servers, err := e.fail(ctx, c)
	if err != nil {
		return err
	}
	failed := e.Savepoint()
	placed, err := e.schedule(ctx, servers)
	if err != nil {
		return err
	}
	if placed < len(servers) {
		e.Undo(failed)
		if err := e.improve(ctx, c, servers, placed, max(e.tries/cases, minTries)); err != nil {
			return err
		}
	}
	e.report(c, servers)
	return nil
}

// fail takes the hosts down, and returns their servers in the order in which to place them: the largest first.
func (e *evacuator) fail(ctx context.Context, c *Case) (servers []*evacuee, _ error) {
	for _, host := range c.Lost {
		c.Unsized = append(c.Unsized, e.Unsized[host]...)
		for _, server := range e.ServersOn(host) {
			s := &evacuee{Server: server}
			s.size, _ = hoststate.Standard(server.Resources)
			req := e.MoveRequest(server)
			if server.PinnedZone != nil {
				req.AvailabilityZone = *server.PinnedZone
			}
			if len(c.Lost) <= maxIgnored {
				req.IgnoreHosts = c.Lost
			}
			var err error
			if s.job, err = e.Prepare(ctx, req); s.refused(err) != nil {
				return nil, err
			}
			servers = append(servers, s)
		}
		e.Fail(host)
	}
	slices.SortFunc(servers, inOrder)
	return servers, ctx.Err()
}

func inOrder(a, b *evacuee) int {
	last := func(s *evacuee) int { return min(len(s.Request.Hints["same_host"]), 1) }
	return cmp.Or(last(a)-last(b), cmp.Compare(b.size.MemoryMB, a.size.MemoryMB), cmp.Compare(b.size.VCPUs, a.size.VCPUs),
		cmp.Compare(a.class, b.class), cmp.Compare(a.ID, b.ID))
}

// refused keeps an error that is about the server as its reason, and returns any other.
func (s *evacuee) refused(err error) error {
	switch scheduler.CodeOf(err) {
	case scheduler.BadRequest:
		s.job, s.why = nil, err.Error()
	case scheduler.NoValidHost:
		s.why = err.Error()
	default:
		return err
	}
	return nil
}

// schedule leaves the choice of hosts to the scheduler, as an evacuation does. It returns how many it has placed.
func (e *evacuator) schedule(ctx context.Context, servers []*evacuee) (placed int, _ error) {
	var stranded *evacuee
	for _, s := range servers {
		if s.job == nil || s.to != "" {
			continue
		}
		if stranded != nil && stranded.job != nil && stranded.classify() == s.classify() {
			s.why = stranded.why
			continue
		}
		choice, err := e.Best(ctx, s.job)
		if err != nil {
			if stranded = s; s.refused(err) != nil {
				return 0, err
			}
			continue
		}
		e.Hold(s.job, choice, s.ID)
		s.to, s.why, stranded = choice.Host, "", nil
		placed++
	}
	return placed, nil
}

// classify sets and returns the server's class.
func (s *evacuee) classify() string {
	if req := s.job.Request(); s.class == "" && len(s.Volumes) > 0 {
		s.class = s.ID
	} else if s.class == "" {
		s.class = fmt.Sprintf("%#v", req.Request)
	}
	return s.class
}

// improve looks for hosts that strand fewer servers than the scheduler's choices do.
func (e *evacuator) improve(ctx context.Context, c *Case, servers []*evacuee, placed, tries int) error {
	s, err := newSearch(ctx, e.Trial, servers, placed, tries)
	if err != nil {
		return err
	}
	if err := s.place(0, 0, nil); err != nil {
		return err
	}
	if e.tries -= tries - s.tries; !s.proven() {
		c.Exact = false
		if e.gaveUp++; s.most == len(servers) {
			e.mightFit++
		}
	}
	if s.best == nil {
		return nil
	}
	// The reasons must be those of the better placement.
	c.NeedsNamedHosts = true
	for _, server := range servers {
		server.to = ""
	}
	for i, choice := range s.best {
		if server := s.servers[i]; choice != nil {
			e.Hold(server.job, choice, server.ID)
			server.to, server.why = choice.Host, ""
		}
	}
	_, err = e.schedule(ctx, servers)
	return err
}

func (e *evacuator) report(c *Case, servers []*evacuee) {
	slices.SortFunc(servers, func(a, b *evacuee) int { return cmp.Compare(a.ID, b.ID) })
	members := map[*hoststate.Group]int{}
	for _, s := range servers {
		told := Evacuee{InstanceID: s.ID, Name: s.Name, From: s.Host, To: s.to, Reason: s.why}
		if s.to != "" {
			c.Placed = append(c.Placed, told)
		} else if c.Stranded = append(c.Stranded, told); s.PinnedZone == nil {
			c.Exact = false
			e.zoneAssumed++
		}
		if s.Group != nil && s.Group.Policy == hoststate.Affinity && s.to != "" {
			if members[s.Group]++; members[s.Group] == 2 {
				e.together++
			}
		}
		if s.Caveat != "" {
			c.Exact = false
			e.bySizeOnly++
		}
		if s.job != nil {
			for _, left := range s.job.Delegated() {
				if c.Exact = false; !slices.Contains(e.delegated, left) {
					e.delegated = append(e.delegated, left)
				}
			}
		}
	}
	e.unsized += len(c.Unsized)
	c.Exact = c.Exact && len(c.Unsized) == 0
}

func (e *evacuator) warnings() (warnings []string) {
	for _, w := range []struct {
		count  int
		format string
	}{
		{e.unsized, "%d server(s) are left out, as their size is not known"},
		{e.bySizeOnly, "%d server(s) are judged by their size alone, as their claims did not keep the rest"},
		{e.zoneAssumed, "%d stranded server(s) are held to their present zone, " +
			"as it is not known whether they are pinned to it"},
		{e.gaveUp, "in %d case(s) the search stopped early, so a placement that strands fewer may exist"},
		{e.mightFit, "in %d of those, one that strands none may exist"},
		{e.together, "%d affinity group(s) would move as a whole, " +
			"which Nova does only if each evacuation is forced to the host"},
	} {
		if w.count > 0 {
			warnings = append(warnings, fmt.Sprintf(w.format, w.count))
		}
	}
	return warnings
}
