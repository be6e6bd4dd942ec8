package rebalance

import (
	"fmt"
	"slices"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/scheduler"
)

// makeRoom places the request's instances on the copy one by one, and clears a host for each that finds none.
type makeRoom struct {
	*search
	// possible is for how many instances room was found.
	possible int
}

func (r *Request) instances() int { return max(r.Boot.Count, len(r.Boot.InstanceIDs), 1) }

func (r *Request) hints() hoststate.Hints {
	if r.Boot == nil {
		return nil
	}
	return r.Boot.Hints
}

// nextInstance prepares one instance of the request, or returns nil.
func (s *search) nextInstance() *scheduler.Job {
	job, err := s.Prepare(s.ctx, s.req.Boot.OneInstance())
	if err != nil {
		s.fail(err)
	}
	return job
}

// boot places an instance where the scheduler would. The error is the scheduler's.
func (s *search) boot(job *scheduler.Job) error {
	choice, err := s.Best(s.ctx, job)
	for _, left := range job.Delegated() {
		if !slices.Contains(s.bootDelegated, left.Name) {
			s.bootDelegated = append(s.bootDelegated, left.Name)
		}
	}
	if err == nil {
		s.Place(job, choice)
	} else if scheduler.CodeOf(err) != scheduler.NoValidHost {
		s.fail(err)
	}
	return err
}

// tryBoot returns how many of the request's instances could be placed now, and why not the next.
func (s *search) tryBoot() (placed int, refusal error) {
	defer s.Undo(s.Savepoint())
	for ; placed < s.req.instances(); placed++ {
		job := s.nextInstance()
		if job == nil {
			return placed, s.err
		}
		if err := s.boot(job); err != nil {
			return placed, err
		}
	}
	return placed, nil
}

func (m *makeRoom) fitsWhole() bool {
	placed, _ := m.tryBoot()
	return placed == m.req.instances()
}

func (m *makeRoom) makeMoves() {
	if m.fitsWhole() {
		return
	}
	for count := m.req.instances(); m.possible < count && !m.ended(); m.possible++ {
		job := m.nextInstance()
		if job == nil {
			return
		}
		n := need{resources: job.Terms.Resources, fits: func(host string) bool { return m.On(job, host) != nil }}
		if g := job.Group(); g != nil {
			n.group = m.groupNamed(g.ID)
		}
		if g := job.Group(); g != nil && g.Policy == hoststate.Affinity && count > 1 {
			m.clearForAll(n)
			return
		}
		if m.boot(job) != nil && (!m.clearAny(n) || m.boot(job) != nil) {
			return
		}
	}
}

// clearForAll is for instances that must share a host.
func (m *makeRoom) clearForAll(one need) {
	all := need{resources: map[string]int64{}, fits: func(host string) bool { return one.fits(host) && m.fitsWhole() }}
	for class, amount := range one.resources {
		all.resources[class] = amount * int64(m.req.instances())
	}
	m.clearAny(all)
}

func (m *makeRoom) clearAny(n need) bool {
	hosts := slices.Concat(m.zones...)
	return m.clear(hosts, len(hosts), false, n) != "" || m.clear(hosts, indirectHosts, true, n) != ""
}

func (m *makeRoom) shortfall() string {
	placed, refusal := m.tryBoot()
	switch {
	case placed == m.req.instances():
		return ""
	case m.possible > placed && m.possible < m.req.instances():
		return fmt.Sprintf("moves were found for only %d of the %d instances: %v", m.possible, m.req.instances(), refusal)
	}
	return fmt.Sprintf("no moves were found that make room: %v", refusal)
}
