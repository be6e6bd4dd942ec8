package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/store"
)

const spaceInterval = 30 * time.Second

// addEtcdSpace watches etcd's quota. Once that is full no leader can be elected, which nothing else reports.
func addEtcdSpace(s *service) error {
	limited, ok := s.store.(store.Limited)
	if !ok {
		return nil
	}
	var latest atomic.Pointer[store.Space]
	s.metrics.EtcdSpace(latest.Load)
	s.every(spaceInterval, "read etcd's quota", func(ctx context.Context) error {
		space, _ := limited.Space(ctx) // An outage is reported by those who need the store.
		if latest.Store(space); space != nil && space.Full {
			s.log.Error("etcd's quota is full, so nothing can be placed: " +
				"compact and defragment it, and disarm its alarm")
		}
		return nil
	})
	return nil
}
