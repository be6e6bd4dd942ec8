package scheduler

import (
	"errors"
	"fmt"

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

// Error is the type of every error that a Scheduler returns.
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

// CodeOf returns the code of an Error, and "" for any other error.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// errorf makes an Error whose text a tenant may read.
func errorf(code Code, format string, args ...any) *Error {
	text := fmt.Sprintf(format, args...)
	return &Error{Code: code, Message: text, Public: text}
}

// failure makes an Error whose cause only operators may read.
func failure(code Code, what string, cause error) *Error {
	return &Error{Code: code, Message: what + ": " + cause.Error(), Public: what, cause: cause}
}

// pluginError sorts what a filter or weigher returned.
func pluginError(name string, err error) *Error {
	if bad, ok := errors.AsType[*filters.BadRequest](err); ok {
		return errorf(BadRequest, "%s", bad.Message)
	}
	return failure(Internal, name+" failed", err)
}

// plain keeps a nil *Error from becoming an error that is not nil.
func plain(err *Error) error {
	if err == nil {
		return nil
	}
	return err
}
