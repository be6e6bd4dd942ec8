package boot

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/berth/berth/internal/scheduler"
)

// Fault is a refusal, worded for the caller.
type Fault struct {
	Status  int
	Message string
	// Cause is for the log, and may name hosts and addresses.
	Cause error
}

func (f *Fault) Error() string { return f.Message }
func (f *Fault) Unwrap() error { return f.Cause }

func invalidf(format string, args ...any) error {
	return &Fault{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func unavailable(message string, cause error) error {
	return &Fault{Status: http.StatusServiceUnavailable, Message: message, Cause: cause}
}

var statusOf = map[scheduler.Code]int{
	scheduler.BadRequest:  http.StatusBadRequest,
	scheduler.NotFound:    http.StatusBadRequest,
	scheduler.NoValidHost: http.StatusConflict,
	scheduler.Conflict:    http.StatusConflict,
	scheduler.QueueFull:   http.StatusTooManyRequests,
	scheduler.Unavailable: http.StatusServiceUnavailable,
	scheduler.Internal:    http.StatusInternalServerError,
}

// tenantFault turns a scheduler's error into a [Fault] that a tenant may see, and leaves any other as it is.
func tenantFault(err error) error {
	if failure, ok := errors.AsType[*scheduler.Error](err); ok {
		return &Fault{Status: statusOf[failure.Code], Message: failure.Public, Cause: err}
	}
	return err
}
