package messaging

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
)

// maxReplyBytes is the largest message that RabbitMQ 4 takes by default.
const maxReplyBytes = 16 << 20

// ErrNoReply from a handler acknowledges a call and sends nothing.
var ErrNoReply = errors.New("no reply")

// Failure is an error that reaches the caller as the Python exception Module.Class(*Args, **Kwargs).
// Any other error is logged, and the caller gets a RuntimeError without its text.
type Failure struct {
	Class   string         `json:"class"`
	Module  string         `json:"module"`
	Message string         `json:"message"`
	Args    []any          `json:"args"`
	Kwargs  map[string]any `json:"kwargs"`
}

func (f Failure) Error() string { return f.Class + ": " + f.Message }

func builtin(class, message string) *Failure {
	return &Failure{Class: class, Module: "builtins", Message: message, Args: []any{message}}
}

var internalFailure = builtin("RuntimeError", "Berth could not handle the call; its log says why")

// asFailure returns nil for an error that is no [Failure].
func asFailure(err error) *Failure {
	if f, ok := errors.AsType[Failure](err); ok {
		return &f
	}
	f, _ := errors.AsType[*Failure](err)
	return f
}

// reply is an answer, or with Ending false a heartbeat.
type reply struct {
	Result any `json:"result"`
	// Failure is JSON text.
	Failure  *string `json:"failure"`
	Ending   bool    `json:"ending"`
	ID       string  `json:"_msg_id"`
	UniqueID string  `json:"_unique_id"`
}

func (r reply) encode() ([]byte, error) {
	r.UniqueID = randomHex()
	text, err := json.Marshal(r, lenient)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(envelope{envelopeVersion, string(text)})
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)
	}
	return body, err
}

func (f *Failure) encode(id string) ([]byte, error) {
	text, err := json.Marshal(struct {
		*Failure
		Traceback []string `json:"tb"`
	}{Failure: f}, lenient)
	if err != nil {
		return nil, err
	}
	return reply{ID: id, Failure: new(string(text)), Ending: true}.encode()
}

func randomHex() string { return strings.ReplaceAll(uuid.NewString(), "-", "") }
