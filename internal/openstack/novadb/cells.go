// Package novadb reads Nova's API database and its cells' databases, in MySQL or MariaDB.
// Only [Cells.ReportUp] and [Cells.DiscoverHosts] write. No error holds a password.
package novadb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// cell0 holds the instances that found no host, and has no hosts.
const cell0 = "00000000-0000-0000-0000-000000000000"

// listMaxAge is how long a look-up trusts the last list of cells.
const listMaxAge = 30 * time.Second

// Options say where the databases are, as SQLAlchemy URLs.
type Options struct {
	// API and Main are nova.conf's [api_database] and [database] connection.
	// Main also fills the templates in cell_mappings.
	API, Main string
	// ReadOnlyAPI and ReadOnlyCells, by a cell's name or UUID, replace Nova's own addresses for all reading.
	ReadOnlyAPI   string
	ReadOnlyCells map[string]string
	// ServiceDownTime is how long after its last heartbeat a service is up. Default one minute.
	ServiceDownTime time.Duration
	// Timeout bounds one query. Default 10 s.
	Timeout time.Duration
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Cells is all of Nova's databases. It is safe for concurrent use.
type Cells struct {
	options             Options
	api, apiWrite, main *database

	mu       sync.Mutex
	cells    []*Cell
	listedAt time.Time
	closed   bool
}

// Cell is a cell that can have hosts, as it was mapped when it was listed.
type Cell struct {
	UUID, Name string
	Disabled   bool

	id        int64
	address   string
	db, write *database
}

// Open checks the addresses, and connects to none of them.
func Open(options Options) (*Cells, error) {
	options.ServiceDownTime = cmp.Or(options.ServiceDownTime, time.Minute)
	options.Timeout = cmp.Or(options.Timeout, 10*time.Second)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.API == "" && options.ReadOnlyAPI == "" {
		return nil, errors.New("[api_database] connection is not set")
	}
	addresses := map[string]string{
		"[api_database] connection": options.API, "[database] connection": options.Main,
		"the API database's read-only address": options.ReadOnlyAPI,
	}
	for cell, address := range options.ReadOnlyCells {
		addresses["the read-only address of cell "+cell] = address
	}
	for _, name := range slices.Sorted(maps.Keys(addresses)) {
		if _, err := parseURL(addresses[name]); err != nil && addresses[name] != "" {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return &Cells{
		options:  options,
		api:      openDatabase("Nova's API database", cmp.Or(options.ReadOnlyAPI, options.API), options.Timeout),
		apiWrite: openDatabase("[api_database] connection", options.API, options.Timeout),
		main:     openDatabase("[database] connection", options.Main, options.Timeout),
	}, nil
}

// Close ends all connections.
func (c *Cells) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	err := errors.Join(c.api.close(), c.apiWrite.close(), c.main.close())
	for _, cell := range c.cells {
		err = errors.Join(err, cell.db.close(), cell.write.close())
	}
	return err
}

// List reads the cells afresh, and leaves out cell0.
func (c *Cells) List(ctx context.Context) ([]*Cell, error) {
	began := time.Now()
	var cells []*Cell
	var read Cell
	err := c.api.each(ctx, `SELECT id, uuid, COALESCE(name, ''), COALESCE(disabled, 0), database_connection
		FROM cell_mappings WHERE uuid <> ? ORDER BY id`, row(cell0),
		row(&read.id, &read.UUID, &read.Name, &read.Disabled, &read.address),
		func() { cells = append(cells, new(read)) })
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.listedAt.After(began) {
		return c.cells, nil
	}
	left := slices.Clone(c.cells)
	for _, cell := range cells {
		same := func(old *Cell) bool {
			return old.UUID == cell.UUID && old.Name == cell.Name && old.address == cell.address
		}
		if i := slices.IndexFunc(left, same); i >= 0 {
			cell.db, cell.write = left[i].db, left[i].write
			left = slices.Delete(left, i, i+1)
			continue
		}
		name, mapped := "the database of cell "+cell.String(), fillTemplate(cell.address, c.options.Main)
		readOnly := cmp.Or(c.options.ReadOnlyCells[cell.UUID], c.options.ReadOnlyCells[cell.Name], mapped)
		cell.db = openDatabase(name, readOnly, c.options.Timeout)
		cell.write = openDatabase(name, mapped, c.options.Timeout)
		c.options.Logger.Debug("found a cell", "cell", cell.String())
	}
	for _, old := range left {
		_, _ = old.db.close(), old.write.close()
	}
	c.cells, c.listedAt = cells, began
	return cells, nil
}

func (c *Cell) String() string { return cmp.Or(c.Name, c.UUID) }

// database returns a cell's by its UUID. It lists the cells again if the last list is old or lacks that cell.
func (c *Cells) database(ctx context.Context, uuid string) (*database, error) {
	named := func(cell *Cell) bool { return cell.UUID == uuid }
	c.mu.Lock()
	cells, age := c.cells, time.Since(c.listedAt)
	c.mu.Unlock()
	if age > listMaxAge || !slices.ContainsFunc(cells, named) {
		var err error
		if cells, err = c.List(ctx); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(cells, named); i >= 0 {
		return cells[i].db, nil
	}
	return nil, fmt.Errorf("there is no cell %.40q", uuid)
}
