package placement

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/internal/support/texts"
)

// providerLocks allows one write at a time to each provider. Placement retries the later of two
// that overlap, and many at once can use up its connections to its database, or overfill the provider.
type providerLocks struct {
	// byProvider has a channel with room for one token.
	byProvider sync.Map
}

// lock locks the providers, which are sorted so that two writes cannot wait for each other.
// Call unlock even after an error.
func (l *providerLocks) lock(ctx context.Context, providers []string) (unlock func(), err error) {
	var taken []chan struct{}
	unlock = func() {
		for _, token := range taken {
			<-token
		}
	}
	for _, id := range providers {
		stored, _ := l.byProvider.LoadOrStore(id, make(chan struct{}, 1))
		token := stored.(chan struct{})
		select {
		case token <- struct{}{}:
			taken = append(taken, token)
		case <-ctx.Done():
			return unlock, ctx.Err()
		}
	}
	return unlock, nil
}

// providersOf lists the providers that some consumers take from, sorted.
func providersOf(bodies map[string]consumerBody) (ids []string) {
	for _, body := range bodies {
		ids = slices.AppendSeq(ids, maps.Keys(body.Allocations))
	}
	return texts.Set(ids)
}
