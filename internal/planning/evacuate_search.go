package planning

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// hostsPerTry is how many candidates cost as much to sort as one placement does.
const hostsPerTry = 50

// search is a branch and bound for the placement that strands the fewest servers.
type search struct {
	ctx   context.Context
	trial *scheduler.Trial
	// servers leaves out those that no host would take even alone.
	servers []*evacuee
	// placed is the best count so far, and no placement reaches more than most.
	placed, most int
	// best is nil until it betters the count that the search was given. Both lists go with servers.
	best, current []*scheduler.Choice
	tries         int
	// ordered says that some server depends on those before it, so that another order might do better.
	ordered bool
}

func newSearch(ctx context.Context, trial *scheduler.Trial, all []*evacuee, placed, tries int) (*search, error) {
	s := &search{ctx: ctx, trial: trial, placed: placed, tries: tries}
	servers := slices.DeleteFunc(slices.Clone(all), func(server *evacuee) bool { return server.job == nil })
	named := map[string]bool{}
	for _, server := range servers {
		for _, id := range slices.Concat(server.Request.Hints["same_host"], server.Request.Hints["different_host"]) {
			named[id] = true
		}
	}
	for _, server := range servers {
		if server.classify(); named[server.ID] {
			server.class, s.ordered = server.ID, true
		}
	}
	slices.SortFunc(servers, inOrder)
	err := s.bound(servers)
	s.current = make([]*scheduler.Choice, len(s.servers))
	return s, err
}

// bound sets s.servers and s.most. Each class gets no more than would fit by itself,
// and all together no more than the memory and the vCPUs of their hosts.
func (s *search) bound(servers []*evacuee) error {
	var usable, passing hoststate.Set
	var sizes []hoststate.Used
	for len(servers) > 0 {
		first, n := servers[0], 1
		for n < len(servers) && servers[n].class == first.class {
			n++
		}
		if err := s.trial.Passing(s.ctx, first.job, &passing); err != nil {
			return err
		}
		if first.follows() && s.ordered {
			passing.CopyFrom(s.trial.Snapshot().All())
		}
		fits, err := s.alone(first, n, passing.Len())
		if err != nil {
			return err
		}
		for index := range passing.All() {
			usable.Add(index)
		}
		s.servers = append(s.servers, servers[:fits]...)
		sizes = append(sizes, slices.Repeat([]hoststate.Used{first.size}, fits)...)
		servers = servers[n:]
	}
	var free Amounts
	for index := range usable.All() {
		free.add(roomAfter(s.trial.Snapshot().At(index), hoststate.Used{}, 0))
	}
	if s.most = len(sizes); s.trial.Chain().HasFilter("RamFilter") {
		s.most = min(s.most, smallestWithin(sizes, free.MemoryMB, func(u hoststate.Used) int64 { return u.MemoryMB }))
	}
	if s.trial.Chain().HasFilter("CoreFilter") {
		s.most = min(s.most, smallestWithin(sizes, free.VCPUs, func(u hoststate.Used) int64 { return u.VCPUs }))
	}
	return nil
}

// alone returns the most of n like servers that could be placed if there were no others.
func (s *search) alone(server *evacuee, n, hosts int) (fits int, _ error) {
	together := server.Group != nil && server.Group.Policy == hoststate.Affinity
	if hosts == 0 {
		return 0, nil
	} else if hosts >= n || together || server.follows() || !server.job.CountsByBisection() {
		return n, nil
	}
	err := s.trial.Count(s.ctx, server.job, func(_ *scheduler.Job, room *scheduler.Room) { fits += room.Fits })
	return min(fits, n), err
}

// smallestWithin returns how many of the sizes fit in a sum.
func smallestWithin(sizes []hoststate.Used, sum int64, of func(hoststate.Used) int64) int {
	slices.SortFunc(sizes, func(a, b hoststate.Used) int { return cmp.Compare(of(a), of(b)) })
	for n, size := range sizes {
		if sum -= of(size); sum < 0 {
			return n
		}
	}
	return len(sizes)
}

// proven reports whether no placement can be better.
func (s *search) proven() bool { return s.placed >= s.most || s.tries > 0 && !s.ordered }

// place tries all ways to go on from the nth server, with so many placed before it. tried has the hosts
// that an earlier server of its class has been through, since swapping the two would change nothing.
func (s *search) place(nth, placed int, tried []int) error {
	if placed > s.placed {
		s.placed, s.best = placed, append(s.best[:0], s.current[:nth]...)
	}
	hopeless := func() bool { return s.tries <= 0 || s.placed >= s.most || placed+len(s.servers)-nth <= s.placed }
	if hopeless() {
		return nil
	}
	server, next := s.servers[nth], nth+1
	for next < len(s.servers) && s.servers[next].class == server.class {
		next++
	}
	hosts, err := s.candidates(server, tried)
	if err != nil {
		return err
	}
	for _, index := range hosts {
		choice := s.trial.On(server.job, s.trial.Snapshot().At(index).Name)
		if s.tries--; choice == nil {
			continue
		}
		savepoint, forNext := s.trial.Savepoint(), tried
		if s.current[nth] = choice; next == nth+1 {
			forNext = nil
		}
		s.trial.Hold(server.job, choice, server.ID)
		err := s.place(nth+1, placed+1, forNext)
		if s.trial.Undo(savepoint); err != nil || hopeless() {
			return err
		}
		tried = append(slices.Clip(tried), index)
	}
	clear(s.current[nth:next])
	return s.place(next, placed, nil)
}

// candidates lists the hosts that pass, the fullest first.
func (s *search) candidates(server *evacuee, tried []int) ([]int, error) {
	var passing hoststate.Set
	if err := s.trial.Passing(s.ctx, server.job, &passing); err != nil {
		return nil, err
	}
	for _, index := range tried {
		passing.Remove(index)
	}
	hosts, room := slices.Collect(passing.All()), s.trial.Snapshot().Column(hoststate.RoomMemoryMB)
	slices.SortFunc(hosts, func(a, b int) int { return cmp.Or(cmp.Compare(room[a], room[b]), a-b) })
	s.tries -= 1 + len(hosts)/hostsPerTry
	return hosts, nil
}
