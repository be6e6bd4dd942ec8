package volumes

import (
	"context"
	"errors"
	"net/http"

	"github.com/berth/berth/internal/boot"
)

var (
	errNoRoom    = errors.New("the chosen pool was refused by Cinder's scheduler")
	errMisplaced = errors.New("a volume is not on the chosen host")
)

// faultOf turns an error into a fault for the caller, which names no host. final says that
// Cinder refused the caller, and would do so to Nova as well.
func faultOf(err error) (fault *boot.Fault, final bool) {
	if refusal, ok := errors.AsType[*boot.Fault](err); ok {
		return refusal, true
	}
	fault = &boot.Fault{Status: http.StatusServiceUnavailable, Cause: err}
	switch {
	case errors.Is(err, errNoRoom):
		fault.Status = http.StatusConflict
		fault.Message = "No valid host was found. The chosen host's storage did not take a new volume."
	case errors.Is(err, errMisplaced):
		fault.Message = "Cinder put a new volume on another host. The operator's log has the cause."
	case errors.Is(err, context.DeadlineExceeded):
		fault.Message = "A new volume was not ready in time."
	default:
		fault.Message = "A new volume could not be created."
	}
	fault.Message += " No server was created."
	return fault, false
}
