package nova

import (
	"context"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/support/cache"
)

const maxKnownCallers = 10_000

// admission decides who may enter a server's queue. It keeps out callers who cannot see the
// server, and lets the others in as they arrived, however long their checks take.
type admission struct {
	mu sync.Mutex
	// last is closed when all who have come for a server have passed.
	last  map[string]chan struct{}
	once  sync.Once
	known *cache.Cache[bool]
}

// line takes a place for a server. ahead is closed when all before it have
// passed. pass must be called, and may be called again.
func (d *admission) line(server string) (ahead <-chan struct{}, pass func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		d.last = map[string]chan struct{}{}
	}
	before, mine := d.last[server], make(chan struct{})
	if before == nil {
		before = make(chan struct{})
		close(before)
	}
	d.last[server] = mine
	return before, sync.OnceFunc(func() {
		go func() {
			<-before
			d.mu.Lock()
			defer d.mu.Unlock()
			close(mine)
			if d.last[server] == mine {
				delete(d.last, server)
			}
		}()
	})
}

// admits reports whether the server may exist for the caller. That grants only a
// place in the queue, where Nova judges each request, so a yes never expires.
func (d *admission) admits(ctx context.Context, nova attach.Nova, request *attach.Request) bool {
	key := request.Caller.UserID + "/" + request.Caller.ProjectID + "/" + request.Target.Name
	d.once.Do(func() { d.known = cache.New[bool](maxKnownCallers) })
	admitted, err := d.known.Get(ctx, key, func(ctx context.Context) (bool, time.Duration, error) {
		status := look(ctx, nova, request)
		if status == http.StatusOK {
			return true, math.MaxInt64, nil
		}
		return status != http.StatusNotFound, 0, nil
	})
	return admitted || err != nil
}

// look returns Nova's status for the server's attachments, or 0. It sends nothing
// of the request but its token, so that no fault in it can hide a 404.
func look(ctx context.Context, nova attach.Nova, request *attach.Request) int {
	plain := &attach.Request{Target: request.Target, Caller: request.Caller, Nova: attach.NovaCall{Version: openstack.OldestMicroversion}}
	plain.Caller.ServiceToken = ""
	if reply, err := nova.Call(ctx, plain, http.MethodGet, "", nil); err == nil {
		return reply.Status
	}
	return 0
}
