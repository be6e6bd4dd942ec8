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
	// last has, by server, a channel that is closed when all its callers so far have called pass.
	last map[string]chan struct{}
	// known remembers who was admitted to which server.
	once  sync.Once
	known *cache.Cache[bool]
}

// takePlace puts a caller in the order of arrival for a server. ahead is closed when all earlier callers
// have called their pass. pass must be called, and may be called again.
func (d *admission) takePlace(server string) (ahead <-chan struct{}, pass func()) {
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
		status := probeServer(ctx, nova, request)
		if status == http.StatusOK {
			return true, math.MaxInt64, nil
		}
		return status != http.StatusNotFound, 0, nil
	})
	return admitted || err != nil
}

// probeServer returns Nova's status for the server's attachments, or 0. It sends nothing
// of the request but its token, so that no fault in it can hide a 404.
func probeServer(ctx context.Context, nova attach.Nova, request *attach.Request) int {
	plain := &attach.Request{
		Target: request.Target, Caller: request.Caller, Nova: attach.NovaCall{Version: openstack.OldestMicroversion},
	}
	plain.Caller.ServiceToken = ""
	if reply, err := nova.Call(ctx, plain, http.MethodGet, "", nil); err == nil {
		return reply.Status
	}
	return 0
}
