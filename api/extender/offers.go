package extender

import (
	"context"
	"sync"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
)

const (
	// offerLife ends the offer of a pod that is neither bound, nor tried again, nor deleted.
	offerLife = 2 * time.Minute
	// maxOffers bounds memory, as each names its nodes.
	maxOffers = 500
)

// offer is an answer of filter, kept until the scheduler's choice is seen.
type offer struct {
	request   scheduler.Request
	decision  scheduler.Decision
	plan      *scheduler.Offer
	includes  func(node string) bool
	requestID string
	began     time.Time
	madeAt    time.Time
	// remembered is false if there were too many.
	remembered bool
}

func newOffer(ctx context.Context, began time.Time, request *scheduler.Request, decision *scheduler.Decision) *offer {
	o := &offer{
		request: *request, decision: *decision, plan: decision.Offer, requestID: requestid.RequestID(ctx),
		began: began, madeAt: time.Now(),
	}
	o.request.Hosts = nil
	nodes := sync.OnceValue(func() map[string]bool { return setOf(o.plan.Hosts) })
	o.includes = func(node string) bool { return nodes()[node] }
	return o
}

func (o *offer) uid() string { return o.request.InstanceIDs[0] }

// openOffers holds the latest offer to each pod, by uid. Its zero value is ready.
type openOffers struct {
	mu    sync.Mutex
	byPod map[string]*offer
	// closed is closed, and forgotten, when any offer is.
	closed chan struct{}
}

func (all *openOffers) open(o *offer) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byPod == nil {
		all.byPod = map[string]*offer{}
	}
	if o.remembered = len(all.byPod) < maxOffers; o.remembered {
		all.byPod[o.uid()] = o
	}
}

func (all *openOffers) to(uid string) *offer {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byPod[uid]
}

// others withdraws the offer to a pod that is being tried again. It returns the rest that take room,
// when the newest of them was made, and a channel that is closed once there are fewer.
func (all *openOffers) others(uid string) (open []scheduler.OpenOffer, newest time.Time, closed <-chan struct{}) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byPod[uid] != nil {
		all.remove(uid)
	}
	for _, o := range all.byPod {
		if o.plan.Space.GB > 0 {
			open = append(open, scheduler.OpenOffer{Space: o.plan.Space, Includes: o.includes})
			if o.madeAt.After(newest) {
				newest = o.madeAt
			}
		}
	}
	if all.closed == nil {
		all.closed = make(chan struct{})
	}
	return open, newest, all.closed
}

// close does nothing if the pod has had another offer since.
func (all *openOffers) close(o *offer) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byPod[o.uid()] == o {
		all.remove(o.uid())
	}
}

// closeOlder closes those made before a time.
func (all *openOffers) closeOlder(than time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for uid, o := range all.byPod {
		if o.madeAt.Before(than) {
			all.remove(uid)
		}
	}
}

func (all *openOffers) remove(uid string) {
	if delete(all.byPod, uid); all.closed != nil {
		close(all.closed)
		all.closed = nil
	}
}
