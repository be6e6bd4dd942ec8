package api

import (
	"net/http"
	"sync/atomic"
)

// A heavy read is a request whose answer describes every host. These limit their memory, all routes together.
const (
	// maxHeavyReads is how many answers that describe every host are put together at once.
	maxHeavyReads = 4
	// Answers over largeAnswer count against maxUnsent until their callers have read them.
	largeAnswer = 64 << 10
	maxUnsent   = 64 << 20
)

// heavyReads keeps a router within those limits.
type heavyReads struct {
	building chan struct{}
	unsent   atomic.Int64
}

func (h *heavyReads) checkUnsent() error {
	if h.unsent.Load() < maxUnsent {
		return nil
	}
	return Errorf(http.StatusTooManyRequests,
		"large answers that their callers have not read yet fill the limit of %d MiB", maxUnsent>>20)
}

// admitHeavy is called before work whose memory grows with the cloud. It waits for one of maxHeavyReads
// places, which the request keeps until its answer is encoded. That answer is then never refused.
func admitHeavy(r *http.Request) error {
	e := exchangeOf(r.Context())
	select {
	case e.heavy.building <- struct{}{}:
		e.building = true
		return e.heavy.checkUnsent()
	case <-r.Context().Done():
		return Errorf(http.StatusServiceUnavailable, "the request ran out of time behind other heavy reads")
	}
}

// holdAnswer counts an encoded answer until the request ends. It may refuse only that of a GET, which changed nothing.
func (e *exchange) holdAnswer(size int) error {
	defer e.doneBuilding()
	if size <= largeAnswer {
		return nil
	}
	if !e.building && e.request.Method == http.MethodGet {
		if err := e.heavy.checkUnsent(); err != nil {
			return err
		}
	}
	e.unsent += int64(size)
	e.heavy.unsent.Add(int64(size))
	return nil
}

func (e *exchange) doneBuilding() {
	if e.building {
		e.building = false
		<-e.heavy.building
	}
}

func (e *exchange) releaseHeavy() {
	if e.doneBuilding(); e.unsent > 0 {
		e.heavy.unsent.Add(-e.unsent)
	}
}
