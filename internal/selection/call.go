// Package selection does the work of nova-scheduler's select_destinations: it has the
// scheduler choose hosts, and claims them in Placement.
package selection

import (
	"errors"
	"time"

	"github.com/berth/berth/internal/openstack/novaobject"
)

// ErrAbandoned says that nobody waits for the answer.
var ErrAbandoned = errors.New("nobody waits for the answer")

// Call is one select_destinations.
type Call struct {
	// ID is the message's, and so the same for each delivery of it.
	ID   string
	Spec *novaobject.Spec
	// InstanceIDs is empty if nothing is to be claimed.
	InstanceIDs []string
	Alternates  bool
	// GlobalRequestID is what Nova passes on to Cinder.
	GlobalRequestID string
	// NotBefore is a time at which the call had not been sent yet, or zero if none is known.
	NotBefore time.Time
	// CallerTimeout is how long its caller waits for a reply or a heartbeat.
	CallerTimeout time.Duration
}

// Answer has, for each instance, the chosen host and then its alternates.
type Answer [][]novaobject.Selection
