package messaging

import "sync"

// Finished messages are remembered up to these limits, the oldest going first.
const (
	maxRemembered      = 4096
	maxRememberedBytes = 32 << 20
)

// outcome is what became of a message.
type outcome struct {
	id    string
	reply []byte
	// token is held by one delivery at a time, at first by the first. It guards the fields below.
	token  chan struct{}
	sentBy *link
	rounds int
}

// history knows the messages in progress and those that finished last, by their _unique_id.
type history struct {
	mu       sync.Mutex
	byID     map[string]*outcome
	finished []*outcome
	bytes    int
}

// begin reports whether the message is new. One without an id always is.
func (h *history) begin(id string) (o *outcome, first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if known := h.byID[id]; known != nil {
		return known, false
	}
	if h.byID == nil {
		h.byID = map[string]*outcome{}
	}
	if o = (&outcome{id: id, token: make(chan struct{}, 1)}); id != "" {
		h.byID[id] = o
	}
	return o, true
}

func (h *history) finish(o *outcome, reply []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o.reply = reply
	h.finished, h.bytes = append(h.finished, o), h.bytes+len(reply)
	for len(h.finished) > maxRemembered || h.bytes > maxRememberedBytes {
		oldest := h.finished[0]
		h.finished[0], h.finished = nil, h.finished[1:]
		h.bytes -= len(oldest.reply)
		delete(h.byID, oldest.id)
	}
}
