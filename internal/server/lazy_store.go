package server

import (
	"context"
	"errors"
	"sync"

	"github.com/berth/berth/internal/store"
)

// lazyStore opens its store on first use, and tries again on each later one until that succeeds.
type lazyStore struct {
	open func(context.Context) (store.Store, error)

	mu     sync.Mutex
	opened store.Store
	// final is an error after which opening is not tried again.
	final error
}

func (l *lazyStore) get(ctx context.Context) (_ store.Store, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened != nil || l.final != nil {
		return l.opened, l.final
	}
	if l.opened, err = l.open(ctx); errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewerFormat) {
		l.final = err
	}
	return l.opened, err
}

func (l *lazyStore) Changes(ctx context.Context, table string, since store.Revision) (store.Delta, error) {
	opened, err := l.get(ctx)
	if err != nil {
		return store.Delta{}, err
	}
	return opened.Changes(ctx, table, since)
}

func (l *lazyStore) Commit(
	ctx context.Context, table string, base store.Revision, changes []store.Change,
) (store.Revision, error) {
	opened, err := l.get(ctx)
	if err != nil {
		return 0, err
	}
	return opened.Commit(ctx, table, base, changes)
}

func (l *lazyStore) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.final = errors.New("the store is closed"); l.opened == nil {
		return nil
	}
	return l.opened.Close()
}
