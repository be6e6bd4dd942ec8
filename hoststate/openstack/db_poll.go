package openstack

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/berth/berth/internal/openstack/novadb"
)

const (
	// A refresh waits this long for a cell's poll, plus twice what the last one took.
	cellTimeout = 3 * time.Second
	// It waits only this long if the last poll failed.
	failedCellTimeout = 100 * time.Millisecond
	// clockSkew is how far the clocks of Nova's writers may lag behind this one.
	clockSkew = time.Minute
)

var errCellTimeout = errors.New("its database does not answer in time")

// cell is the state of one of Nova's cells. The dbReader's lock guards it.
type cell struct {
	name     string
	disabled bool
	// failure is why its hosts count as down, or nil. warned says that it was logged.
	failure error
	warned  bool
	// polling says that a poll is in progress.
	polling bool
	// answered says that the last poll succeeded, and took is how long it ran.
	answered bool
	took     time.Duration
	// readAt is when the last refresh that reached it and succeeded began.
	readAt time.Time
}

// polledNode is what a poll tells of a node.
type polledNode struct {
	novadb.Fingerprint
	cell    string
	deleted []string
}

// reachable reports whether a cell's database answers. It needs the lock.
func (d *dbReader) reachable(cell string) bool {
	return d.cells[cell] != nil && d.cells[cell].failure == nil
}

// pollCells returns the nodes of the cells that answer, by UUID, and forgets the nodes that are gone. It leaves out
// a host that is not mapped to the cell that has it, since the conductor would fail a server that was sent there.
func (d *dbReader) pollCells(ctx context.Context) (map[string]polledNode, error) {
	listed, err := d.db.List(ctx)
	if err != nil {
		return nil, err
	}
	if d.hostMappings, err = d.db.HostMappings(ctx, d.hostMappings); err != nil {
		return nil, err
	}
	answers := map[string]func() map[string]polledNode{}
	for _, c := range listed {
		answers[c.UUID] = d.startPoll(ctx, c)
	}
	nodes := make(map[string]polledNode, len(d.hostMappings.Rows))
	for _, answer := range answers {
		for id, node := range answer() {
			if d.hostMappings.Rows[node.Host] == node.cell {
				nodes[id] = node
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.cells, func(id string, _ *cell) bool { return answers[id] == nil })
	for id, state := range d.states {
		_, found := nodes[id]
		if !found && (d.reachable(state.cell) || d.hostMappings.Rows[state.node.Host] != state.cell) {
			d.setState(id, nil)
		}
	}
	return nodes, ctx.Err()
}

// startPoll returns a function that waits for the answer, up to the cell's timeout. A poll
// that times out still runs to its end, to tell the next refresh how long to wait.
func (d *dbReader) startPoll(ctx context.Context, listed *novadb.Cell) func() map[string]polledNode {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.cells[listed.UUID]
	if c == nil {
		c = &cell{answered: true, took: cellTimeout, readAt: time.Now()}
		d.cells[listed.UUID] = c
	}
	d.out.needsRebuild = d.out.needsRebuild || c.disabled != listed.Disabled
	if c.name, c.disabled = listed.String(), listed.Disabled; c.polling {
		return func() map[string]polledNode { return nil }
	}
	began, since, timeout := time.Now(), c.readAt, cellTimeout+2*c.took
	if c.polling = true; !c.answered {
		timeout = failedCellTimeout
	}
	var result novadb.PollResult
	done, timedOut := make(chan error, 1), time.After(timeout)
	d.polls.Go(func() {
		var err error
		result, err = d.db.Poll(ctx, listed.UUID, since.Add(-clockSkew))
		d.mu.Lock()
		defer d.mu.Unlock()
		c.polling, c.answered, c.took = false, err == nil, time.Since(began)
		done <- err
	})
	return func() map[string]polledNode {
		var err error
		select {
		case err = <-done:
		case <-timedOut:
			if err = errCellTimeout; len(done) > 0 {
				err = <-done
			}
		}
		if d.setCellFailure(ctx, listed.UUID, err); err != nil {
			return nil
		}
		nodes := make(map[string]polledNode, len(result.Nodes))
		for id, fingerprint := range result.Nodes {
			nodes[id] = polledNode{fingerprint, listed.UUID, result.Deleted[id]}
		}
		return nodes
	}
}

// setCellFailure records whether a cell answered, unless the caller had given up.
func (d *dbReader) setCellFailure(ctx context.Context, id string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.cells[id]; ctx.Err() == nil && c != nil && (err == nil) != (c.failure == nil) {
		c.failure, d.out.needsRebuild = err, true
	}
}

// recordCellHealth logs the cells that have failed or recovered, and notes when the healthy ones were read.
// It runs last in a refresh, as a cell may answer its poll and fail a later query. It needs the lock.
func (d *dbReader) recordCellHealth(began time.Time) {
	for _, c := range d.cells {
		if c.failure != nil && !c.warned {
			d.options.Logger.Warn("cannot read a cell; its hosts count as down", "cell", c.name, "error", c.failure)
		} else if c.failure == nil && c.warned {
			d.options.Logger.Info("reading a cell again", "cell", c.name)
		}
		if c.warned = c.failure != nil; !c.warned {
			c.readAt = began
		}
	}
}
