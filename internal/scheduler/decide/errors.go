package decide

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/berth/berth/filters"
)

// Code says what kind of failure an Error is. The values are the API's.
type Code string

// The codes.
const (
	BadRequest  Code = "bad_request"
	NotFound    Code = "not_found"
	NoValidHost Code = "no_valid_host"
	// Conflict is an instance id that has a claim for a different request.
	Conflict  Code = "conflict"
	QueueFull Code = "queue_full"
	// Unavailable is stale host state, or a dependency that is down.
	Unavailable Code = "unavailable"
	// Internal is a plugin's failure.
	Internal Code = "internal"
)

// Error is the type of every error that the scheduler returns.
type Error struct {
	Code Code
	// Message is for operators, and Public for tenants: it names no host or pool.
	Message string
	Public  string
	// Field, if set, is the part of the request that is at fault.
	Field string
	// Decision comes with NoValidHost, and has no placements.
	Decision *Decision

	cause error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Errorf makes an Error whose text a tenant may read.
func Errorf(code Code, format string, args ...any) *Error {
	text := fmt.Sprintf(format, args...)
	return &Error{Code: code, Message: text, Public: text}
}

// Failure makes an Error whose cause only operators may read.
func Failure(code Code, what string, cause error) *Error {
	return &Error{Code: code, Message: what + ": " + cause.Error(), Public: what, cause: cause}
}

// pluginError sorts what a filter or weigher returned.
func pluginError(name string, err error) *Error {
	if bad, ok := errors.AsType[*filters.BadRequest](err); ok {
		return Errorf(BadRequest, "%s", bad.Message)
	}
	return Failure(Internal, name+" failed", err)
}

// OrNil keeps a nil *Error from becoming an error that is not nil.
func OrNil(err *Error) error {
	if err == nil {
		return nil
	}
	return err
}

// Ended is the error of a request whose caller has left, or whose time is up.
func Ended(cause error) *Error {
	return Failure(Unavailable, "the request ended before its turn", cause)
}

// Recover, when deferred, makes a plugin's panic the failure of one request.
func Recover(log *slog.Logger, err **Error) {
	if cause := recover(); cause != nil {
		log.Error("panic while scheduling", "cause", cause, "stack", string(debug.Stack()))
		*err = Failure(Internal, "scheduling failed", fmt.Errorf("panic: %v", cause))
	}
}
