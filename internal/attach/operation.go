// Package attach queues volume attaches and detaches for each target, merges
// what is waiting, and has an executor carry out the rest: [Servers] through
// Nova, [Nodes] through Cinder and the operator's hook. docs/attachments.md
// describes the rules.
package attach

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/internal/support/texts"
)

// Role is owned by the one replica that runs the queues.
const Role = "attachments"

// Kind says what manages a target.
type Kind string

// The kinds of target.
const (
	Server Kind = "server"
	Node   Kind = "node"
)

// Target is what volumes are attached to.
type Target struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// Action is what is asked for a volume.
type Action string

// The actions.
const (
	Attach Action = "attach"
	Detach Action = "detach"
)

// State is how far an operation has come.
type State string

// The states, of which the last two are final.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
)

// Saving is why an operation needed no execution of its own.
type Saving string

// The savings.
const (
	// Repeat shared the execution of an equal operation.
	Repeat Saving = "repeat"
	// Undone was cancelled out by a later operation.
	Undone Saving = "undone"
	// Already found the volume as it was asked to be.
	Already Saving = "already"
)

// Operation is the durable record of one request, and its form in the API.
type Operation struct {
	// ID is a UUID. Later operations have greater ones.
	ID        string `json:"id"`
	Target    Target `json:"target"`
	Action    Action `json:"action"`
	VolumeID  string `json:"volume_id"`
	State     State  `json:"state"`
	UserID    string `json:"user_id"`
	ProjectID string `json:"project_id"`
	RequestID string `json:"request_id,omitempty"`

	CreatedAt  time.Time `json:"created_at"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	BatchSize  int       `json:"batch_size,omitzero"`

	Saved        Saving   `json:"saved,omitempty"`
	AttachmentID string   `json:"attachment_id,omitempty"`
	Device       string   `json:"device,omitempty"`
	Error        *Failure `json:"error,omitempty"`
}

// Finished reports whether the state is final.
func (o Operation) Finished() bool { return o.State == Succeeded || o.State == Failed }

// Caller is who asks. It is kept in memory only.
type Caller struct {
	UserID, ProjectID string
	Token             string
	// ServiceToken is the caller's own, if it sent one.
	ServiceToken string
}

// Request asks for one volume to be attached or detached.
type Request struct {
	Target   Target
	Action   Action
	VolumeID string
	Caller   Caller
	// Options are an attach's to a node, and Nova is set for a server.
	Options NodeOptions
	Nova    NovaCall
}

// sameAs reports whether one execution can serve both requests, which are about
// one volume. Only the same tokens are known to carry the same rights.
func (r *Request) sameAs(other *Request) bool {
	return r.Action == other.Action && r.Caller == other.Caller &&
		r.Options.digest() == other.Options.digest() && r.Nova.sameAs(other.Nova)
}

// Outcome is how an operation ended.
type Outcome struct {
	// Failure is nil after a success.
	Failure      *Failure
	Saved        Saving
	AttachmentID string
	Device       string
	// Reply is the answer for a caller of Nova's API, if there is one. It is not stored.
	Reply *Reply
}

// Failure is an error that the caller may see.
type Failure struct {
	// Status is the HTTP status that stands for it.
	Status  int    `json:"status"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }

// The codes of failures.
const (
	codeRefused     = "refused"
	codeConflict    = "conflict"
	codeHook        = "hook_failed"
	codeUnavailable = "unavailable"
	codeInterrupted = "interrupted"
	codeQueueFull   = "queue_full"
	codeNotFound    = "not_found"
)

const maxMessageBytes = 2048

func failuref(status int, code, format string, args ...any) *Failure {
	return &Failure{Status: status, Code: code, Message: texts.Clip(fmt.Sprintf(format, args...), maxMessageBytes)}
}

// failed words an error for an operator: it may name addresses.
func failed(err error) Outcome {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return Outcome{Failure: failure}
	}
	return Outcome{Failure: failuref(http.StatusServiceUnavailable, codeUnavailable, "%v", err)}
}

// statusOf returns the status of a [Failure], or 0.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Status
	}
	return 0
}
