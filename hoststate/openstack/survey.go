package openstack

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/berth/berth/internal/openstack/novadb"
)

const (
	// A refresh waits this long for a cell, and twice what it last took.
	cellPatience     = 3 * time.Second
	lostCellPatience = 100 * time.Millisecond
	// clockSkew is how far the clocks of Nova's writers may lag behind this one.
	clockSkew = time.Minute
)

var errCellSilent = errors.New("its database does not answer in time")

// cell is guarded by the mirror's lock.
type cell struct {
	name     string
	disabled bool
	// lost says why its hosts count as down, and warned that the log has said so.
	lost   error
	warned bool
	// busy says that a survey is under way, answers that the last one got an answer, and took how soon.
	busy, answers bool
	took          time.Duration
	// readAt is when the last refresh that reached it and succeeded began.
	readAt time.Time
}

// surveyedNode is what a survey tells of a node.
type surveyedNode struct {
	novadb.Stamp
	cell    string
	deleted []string
}

// reaches needs the lock.
func (m *mirror) reaches(cell string) bool { return m.cells[cell] != nil && m.cells[cell].lost == nil }

// survey returns the nodes of the cells that answer, by UUID, and forgets those that are no more. It leaves out
// a host that is not mapped to the cell that has it, since the conductor would fail a server that was sent there.
func (m *mirror) survey(ctx context.Context) (map[string]surveyedNode, error) {
	listed, err := m.db.List(ctx)
	if err != nil {
		return nil, err
	}
	if m.mappings, err = m.db.HostMappings(ctx, m.mappings); err != nil {
		return nil, err
	}
	answers := map[string]func() map[string]surveyedNode{}
	for _, c := range listed {
		answers[c.UUID] = m.startSurvey(ctx, c)
	}
	nodes := make(map[string]surveyedNode, len(m.mappings.Rows))
	for _, answer := range answers {
		for id, node := range answer() {
			if m.mappings.Rows[node.Host] == node.cell {
				nodes[id] = node
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.cells, func(id string, _ *cell) bool { return answers[id] == nil })
	for id, r := range m.records {
		if _, found := nodes[id]; !found && (m.reaches(r.cell) || m.mappings.Rows[r.node.Host] != r.cell) {
			m.store(id, nil)
		}
	}
	return nodes, ctx.Err()
}

// startSurvey returns a function that waits for the answer, but not for long. A survey
// that is given up on runs to its end, to tell the next refresh how long to wait.
func (m *mirror) startSurvey(ctx context.Context, listed *novadb.Cell) func() map[string]surveyedNode {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.cells[listed.UUID]
	if c == nil {
		c = &cell{answers: true, took: cellPatience, readAt: time.Now()}
		m.cells[listed.UUID] = c
	}
	m.out.reshaped = m.out.reshaped || c.disabled != listed.Disabled
	if c.name, c.disabled = listed.String(), listed.Disabled; c.busy {
		return func() map[string]surveyedNode { return nil }
	}
	began, since, patience := time.Now(), c.readAt, cellPatience+2*c.took
	if c.busy = true; !c.answers {
		patience = lostCellPatience
	}
	var survey novadb.Survey
	done, late := make(chan error, 1), time.After(patience)
	m.surveys.Go(func() {
		var err error
		survey, err = m.db.Survey(ctx, listed.UUID, since.Add(-clockSkew))
		m.mu.Lock()
		defer m.mu.Unlock()
		c.busy, c.answers, c.took = false, err == nil, time.Since(began)
		done <- err
	})
	return func() map[string]surveyedNode {
		var err error
		select {
		case err = <-done:
		case <-late:
			if err = errCellSilent; len(done) > 0 {
				err = <-done
			}
		}
		if m.noteCell(ctx, listed.UUID, err); err != nil {
			return nil
		}
		nodes := make(map[string]surveyedNode, len(survey.Nodes))
		for id, stamp := range survey.Nodes {
			nodes[id] = surveyedNode{stamp, listed.UUID, survey.Deleted[id]}
		}
		return nodes
	}
}

// noteCell records whether a cell answered, unless the caller had given up.
func (m *mirror) noteCell(ctx context.Context, id string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.cells[id]; ctx.Err() == nil && c != nil && (err == nil) != (c.lost == nil) {
		c.lost, m.out.reshaped = err, true
	}
}

// concludeCells is for the end of a refresh, as a cell may answer a survey and fail another query.
// It needs the lock.
func (m *mirror) concludeCells(began time.Time) {
	for _, c := range m.cells {
		if c.lost != nil && !c.warned {
			m.options.Logger.Warn("cannot read a cell; its hosts count as down", "cell", c.name, "error", c.lost)
		} else if c.lost == nil && c.warned {
			m.options.Logger.Info("reading a cell again", "cell", c.name)
		}
		if c.warned = c.lost != nil; !c.warned {
			c.readAt = began
		}
	}
}
