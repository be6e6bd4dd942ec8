package placement

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// turns lets one write at a time at each provider. Placement does the later of two that overlap
// all over again, and many at once can use up its connections to its database, or overfill the provider.
type turns struct {
	// byProvider has a channel with room for one token.
	byProvider sync.Map
}

// take waits for the providers, which are sorted so that two writes cannot wait for each other.
// Call leave even after an error.
func (t *turns) take(ctx context.Context, providers []string) (leave func(), err error) {
	var taken []chan struct{}
	leave = func() {
		for _, turn := range taken {
			<-turn
		}
	}
	for _, id := range providers {
		stored, _ := t.byProvider.LoadOrStore(id, make(chan struct{}, 1))
		turn := stored.(chan struct{})
		select {
		case turn <- struct{}{}:
			taken = append(taken, turn)
		case <-ctx.Done():
			return leave, ctx.Err()
		}
	}
	return leave, nil
}

// providersOf returns them sorted.
func providersOf(bodies map[string]consumerBody) (ids []string) {
	for _, body := range bodies {
		ids = slices.AppendSeq(ids, maps.Keys(body.Allocations))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
