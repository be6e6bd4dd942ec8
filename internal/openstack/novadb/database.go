package novadb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	maxConnections = 8
	// maxIdle is shorter than the time after which proxies usually drop a silent connection.
	maxIdle = 45 * time.Second
	// maxList is the most values in one IN list.
	maxList = 1000
)

// database is a pool of connections, or the reason why there can be none.
type database struct {
	name    string
	timeout time.Duration
	pool    *sql.DB
	err     error
}

func openDatabase(name, address string, timeout time.Duration) *database {
	d := &database{name: name, timeout: timeout}
	if address == "" {
		d.err = errors.New("it has no address")
		return d
	}
	config, err := parseURL(address)
	if d.err = err; err != nil {
		return d
	}
	// The driver quotes the values itself, which saves two round trips a query.
	config.InterpolateParams, config.ParseTime, config.Logger = true, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if d.err = err; err != nil {
		return d
	}
	d.pool = sql.OpenDB(connector)
	d.pool.SetMaxOpenConns(maxConnections)
	d.pool.SetMaxIdleConns(maxConnections)
	d.pool.SetConnMaxIdleTime(maxIdle)
	return d
}

func (d *database) close() error {
	if d.pool == nil {
		return nil
	}
	return d.pool.Close()
}

func (d *database) use(ctx context.Context, use func(context.Context) error) error {
	err := d.err
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, d.timeout)
		defer cancel()
		err = use(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return nil
}

// each scans every row into columns, and then calls visit.
func (d *database) each(ctx context.Context, query string, args, columns []any, visit func()) error {
	return d.use(ctx, func(ctx context.Context) error {
		rows, err := d.pool.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(columns...); err != nil {
				return err
			}
			visit()
		}
		return rows.Err()
	})
}

// eachIn is each for a query in which every (?) stands for the list of values.
func eachIn[T any](ctx context.Context, d *database, query string, values []T, columns []any, visit func()) error {
	for part := range slices.Chunk(values, maxList) {
		var args []any
		for range strings.Count(query, "(?)") {
			for _, value := range part {
				args = append(args, value)
			}
		}
		list := "(?" + strings.Repeat(",?", len(part)-1) + ")"
		if err := d.each(ctx, strings.ReplaceAll(query, "(?)", list), args, columns, visit); err != nil {
			return err
		}
	}
	return nil
}

// exec returns how many rows were changed. A duplicate key changes none, and is no error.
func (d *database) exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = d.use(ctx, func(ctx context.Context) error {
		const duplicateEntry = 1062
		result, err := d.pool.ExecContext(ctx, statement, args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		if errors.Is(err, &mysql.MySQLError{Number: duplicateEntry}) {
			return nil
		}
		return err
	})
	return changed, err
}

// now is the time as Nova stores it.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// row lists the arguments of a query, or where to scan its columns.
func row(columns ...any) []any { return columns }
