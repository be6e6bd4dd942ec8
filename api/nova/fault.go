package nova

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

type object = map[string]any

const computeRequestID = "X-Compute-Request-Id"

// faultNames are the keys under which Nova reports each status.
var faultNames = map[int]string{
	http.StatusBadRequest:            "badRequest",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "forbidden",
	http.StatusNotFound:              "itemNotFound",
	http.StatusMethodNotAllowed:      "badMethod",
	http.StatusConflict:              "conflictingRequest",
	http.StatusRequestEntityTooLarge: "overLimit",
	http.StatusUnsupportedMediaType:  "badMediaType",
	http.StatusTooManyRequests:       "overLimit",
	http.StatusNotImplemented:        "notImplemented",
	http.StatusServiceUnavailable:    "serviceUnavailable",
}

func faultf(status int, format string, args ...any) *boot.Fault {
	return &boot.Fault{Status: status, Message: fmt.Sprintf(format, args...)}
}

// fail shows the caller a [boot.Fault], and of any other error only that it happened.
func fail(log *slog.Logger, w http.ResponseWriter, r *http.Request, err error) {
	fault, ok := errors.AsType[*boot.Fault](err)
	if !ok {
		fault = &boot.Fault{
			Status: http.StatusInternalServerError, Message: "Unexpected error in Berth; its log has the cause.",
			Cause: err,
		}
	}
	if fault.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		log.ErrorContext(r.Context(), "compute request failed", "request_id", requestid.RequestID(r.Context()),
			"status", fault.Status, "error", cmp.Or(fault.Cause, err))
	}
	writeFault(w, fault.Status, fault.Message)
}

// writeFault repeats the request's id under Nova's own header, the only one that novaclient prints.
func writeFault(w http.ResponseWriter, status int, message string) {
	if id := w.Header().Get(requestid.Header); id != "" {
		w.Header().Set(computeRequestID, id)
	}
	fault := object{"code": status, "message": texts.OneLine(message)}
	writeJSON(w, status, object{cmp.Or(faultNames[status], "computeFault"): fault})
}

// Busy answers 429 in Nova's shape, if the request is for Nova's API.
func Busy(w http.ResponseWriter, r *http.Request, message string) bool {
	if !strings.HasPrefix(r.URL.Path, "/v2") {
		return false
	}
	w.Header().Set("Retry-After", "1")
	writeFault(w, http.StatusTooManyRequests, message)
	return true
}

// handle lets a handler return its error.
func handle(log *slog.Logger, handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := handler(w, r); err != nil {
			fail(log, w, r, err)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a caller who has left can fail this.
}
