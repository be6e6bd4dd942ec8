package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

// Error is a failure that the caller is told about.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	// Field is the place in the request that is at fault, such as "volumes[1].id".
	Field string `json:"field,omitempty"`

	// cause goes to the log only.
	cause error
	// refused is how a request came to have no valid host.
	refused *scheduler.Decision
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

var codes = map[int]string{
	http.StatusBadRequest:            "bad_request",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "not_found",
	http.StatusMethodNotAllowed:      "method_not_allowed",
	http.StatusRequestTimeout:        "request_timeout",
	http.StatusConflict:              "conflict",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusTooManyRequests:       "queue_full",
	http.StatusInternalServerError:   "internal",
	http.StatusServiceUnavailable:    "unavailable",
}

var statuses = map[scheduler.Code]int{
	scheduler.BadRequest:  http.StatusBadRequest,
	scheduler.NotFound:    http.StatusNotFound,
	scheduler.NoValidHost: http.StatusConflict,
	scheduler.Conflict:    http.StatusConflict,
	scheduler.QueueFull:   http.StatusTooManyRequests,
	scheduler.Unavailable: http.StatusServiceUnavailable,
}

// Errorf returns an error with the status's usual code.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Code: codes[status], Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a 400 that names the field at fault.
func Invalid(field, format string, args ...any) *Error {
	err := Errorf(http.StatusBadRequest, format, args...)
	err.Field, err.Message = field, field+": "+err.Message
	return err
}

// under returns the error of a field as one of the object that holds it, such as "request".
func (e *Error) under(parent string) *Error {
	moved := *e
	moved.Field, moved.Message = parent+"."+e.Field, parent+"."+e.Message
	return &moved
}

func (e *Error) causedBy(cause error) *Error {
	e.cause = cause
	return e
}

// AsError says what an operator is told of err. What it does not know becomes a
// 500 that gives nothing away.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if failed, ok := errors.AsType[*scheduler.Error](err); ok {
		status := cmp.Or(statuses[failed.Code], http.StatusInternalServerError)
		return &Error{
			Status: status, Code: string(failed.Code), Message: failed.Message, Field: failed.Field, cause: err,
			refused: failed.Decision,
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return Errorf(http.StatusServiceUnavailable, "the request ran out of time; its outcome is unknown").causedBy(err)
	}
	return Errorf(http.StatusInternalServerError,
		"internal error; the log has the cause under this request's id").causedBy(err)
}

// Outcome describes the failure of a request for the log of decisions.
func (e *Error) Outcome(ctx context.Context, began time.Time, request *scheduler.Request) scheduler.Outcome {
	return scheduler.Outcome{
		RequestID: requestid.RequestID(ctx), At: began, Took: time.Since(began), Request: request,
		Err: &scheduler.Error{Code: scheduler.Code(cmp.Or(e.Code, codes[e.Status/100*100])), Message: e.Message},
	}
}

// Body returns the whole answer that reports the error. Its message is safe for a client to print.
func (e *Error) Body() any {
	shown := *e
	shown.Message = texts.OneLine(e.Message)
	if e.refused == nil {
		return struct {
			Error *Error `json:"error"`
		}{&shown}
	}
	return struct {
		Error    *Error                  `json:"error"`
		Filters  []scheduler.FilterCount `json:"filters"`
		Hosts    []scheduler.Verdict     `json:"hosts,omitempty"`
		Warnings []string                `json:"warnings,omitempty"`
	}{&shown, e.refused.Filters, e.refused.Hosts, e.refused.Warnings}
}

// WriteError answers with err, and keeps its cause for the request's log line.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	failure := AsError(err)
	switch failure.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="berth"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		if w.Header().Get("Retry-After") == "" {
			w.Header().Set("Retry-After", "1")
		}
	}
	if e := exchangeOf(r.Context()); e != nil {
		e.failure = failure
	}
	WriteJSON(w, failure.Status, failure.Body())
}
