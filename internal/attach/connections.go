package attach

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/store"
)

// Phase is how far a connection has come. It is written before the call that it
// names, so that a successor knows what may have happened.
type Phase string

// The phases. After an interruption, completing and releasing go forward, since
// the node has done its part, and the others go back.
const (
	creating      Phase = "creating"
	connecting    Phase = "connecting"
	completing    Phase = "completing"
	attached      Phase = "attached"
	disconnecting Phase = "disconnecting"
	releasing     Phase = "releasing"
)

// Connection is the durable record of a volume's attachment to a node.
type Connection struct {
	// Mark is the id of the operation that made it, and its key.
	Mark         string `json:"mark"`
	Node         string `json:"node"`
	VolumeID     string `json:"volume_id"`
	Phase        Phase  `json:"phase"`
	Mode         string `json:"mode"`
	AttachmentID string `json:"attachment_id,omitempty"`
	Device       string `json:"device,omitempty"`
	// Digest stands for the mode and the connector.
	Digest string `json:"digest"`
	// Serves lists the operations that succeed if the connection goes forward.
	Serves []string `json:"serves,omitempty"`

	// info is nil until Cinder has been asked since this replica became leader.
	info json.RawMessage
	// unansweredAt is when a create was found to have gone unanswered.
	unansweredAt time.Time
	// retryAt puts off the next repair.
	retryAt time.Time
}

func (c Connection) in(phase Phase) Connection {
	c.Phase = phase
	return c
}

// backOut begins the rollback of an attach.
func (c Connection) backOut() Connection {
	c.Serves = nil
	return c.in(releasing)
}

// keep is the rollback of a detach.
func (c Connection) keep() Connection {
	c.Serves = nil
	return c.in(attached)
}

func (c Connection) outcome() Outcome { return Outcome{AttachmentID: c.AttachmentID, Device: c.Device} }

// connections indexes their table by node and mark. Its entries also have the fields that are not stored.
type connections struct {
	mu      sync.Mutex
	journal *journal[Connection]
	nodes   map[string]map[string]Connection
}

func (cs *connections) load(ctx context.Context, tables store.Tables, abort func(error)) error {
	journal, connections, err := openJournal[Connection](ctx, tables, connectionsTable, abort)
	if err != nil {
		return err
	}
	cs.mu.Lock()
	cs.journal, cs.nodes = journal, map[string]map[string]Connection{}
	cs.mu.Unlock()
	for _, c := range connections {
		c.unansweredAt = time.Now()
		cs.note(c)
	}
	return nil
}

// note changes memory only.
func (cs *connections) note(c Connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.nodes[c.Node] == nil {
		cs.nodes[c.Node] = map[string]Connection{}
	}
	cs.nodes[c.Node][c.Mark] = c
}

// save reports whether the connections are durable. If not, this replica stops leading.
func (cs *connections) save(ctx context.Context, connections ...Connection) bool {
	entries := map[string]*Connection{}
	for _, c := range connections {
		entries[c.Mark] = &c
	}
	if cs.journal.write(ctx, entries) != nil {
		return false
	}
	for _, c := range connections {
		cs.note(c)
	}
	return true
}

func (cs *connections) drop(ctx context.Context, c Connection) {
	if cs.journal.write(ctx, map[string]*Connection{c.Mark: nil}) != nil {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if delete(cs.nodes[c.Node], c.Mark); len(cs.nodes[c.Node]) == 0 {
		delete(cs.nodes, c.Node)
	}
}

// of returns a node's connections that are in one of the phases, or with none
// given all of them, in the order in which they were asked for.
func (cs *connections) of(node string, phases ...Phase) []Connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	connections := slices.SortedFunc(maps.Values(cs.nodes[node]), func(a, b Connection) int {
		return cmp.Compare(a.Mark, b.Mark)
	})
	return slices.DeleteFunc(connections, func(c Connection) bool {
		return len(phases) > 0 && !slices.Contains(phases, c.Phase)
	})
}

func (cs *connections) held(node, volumeID string) (Connection, bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.nodes[node] {
		if c.VolumeID == volumeID && c.Phase == attached {
			return c, true
		}
	}
	return Connection{}, false
}

// unsettled names the nodes that have a connection on its way in or out.
func (cs *connections) unsettled() (names []string) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for name, connections := range cs.nodes {
		for _, c := range connections {
			if c.Phase != attached && !time.Now().Before(c.retryAt) {
				names = append(names, name)
				break
			}
		}
	}
	return names
}
