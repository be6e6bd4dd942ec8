package api

import (
	"net/http"

	"github.com/berth/berth/internal/store"
)

// Backup serves an export of the store, which a running server has to itself.
type Backup struct{ Store store.Store }

// Mount adds the route. Each export holds the whole store in memory, so they run one at a time.
func (b Backup) Mount(router *Router) {
	running := make(chan struct{}, 1)
	router.Operator.Get("/v1/store/export", Handle(func(w http.ResponseWriter, r *http.Request) error {
		select {
		case running <- struct{}{}:
			defer func() { <-running }()
		default:
			return Errorf(http.StatusTooManyRequests, "another export is in progress")
		}
		tables, err := b.Store.Dump(r.Context())
		if err != nil {
			return Errorf(http.StatusServiceUnavailable, "the store could not be read: %v", err)
		}
		w.Header().Set("Content-Type", "application/x-ndjson")
		if store.WriteExport(w, tables) != nil {
			panic(http.ErrAbortHandler)
		}
		return nil
	}))
}
