package novarpc

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/support/texts"
)

// schedulingError marks an error in scheduling. Any other is the fault of the message.
type schedulingError struct{ error }

func (e schedulingError) Unwrap() error { return e.error }

// refuse returns what the caller is told. Nova's conductor makes its own exception of a class in
// nova.exception, and a RemoteError of any from oslo or Berth.
func (e *exchange) refuse(err error) error {
	note := func(level slog.Level, code string) {
		e.level = level
		e.notes = append(e.notes, slog.String("code", code), slog.String("cause", texts.Clip(err.Error(), 2048)))
	}
	if errors.Is(err, selection.ErrAbandoned) {
		note(slog.LevelInfo, "abandoned")
		return messaging.ErrNoReply
	}
	if refusal, ok := errors.AsType[*scheduler.Error](err); ok && refusal.Code != scheduler.Internal {
		note(slog.LevelInfo, string(refusal.Code))
		if refusal.Code == scheduler.Unavailable {
			e.level = slog.LevelWarn
		}
		return noValidHost(refusal.Public)
	}
	if _, ok := errors.AsType[schedulingError](err); ok {
		note(slog.LevelError, string(scheduler.Internal))
		return failure("berth", "InternalError", "Scheduling failed; Berth's log has the cause.", nil)
	}
	if unknown, ok := errors.AsType[*messaging.Failure](err); ok {
		note(slog.LevelInfo, unknown.Class) // Some health checks call a method that does not exist.
		return unknown
	}
	if tooNew, ok := errors.AsType[*novaobject.VersionError](err); ok {
		note(slog.LevelError, "too_new")
		return failure("oslo_versionedobjects.exception", "IncompatibleObjectVersion", tooNew.Error(),
			map[string]any{"objname": tooNew.Name, "objver": tooNew.Version, "supported": tooNew.Supported})
	}
	note(slog.LevelWarn, "malformed")
	return failure("berth", "MalformedCall", texts.Clip(err.Error(), 2048), nil)
}

func failure(module, class, message string, kwargs map[string]any) *messaging.Failure {
	return &messaging.Failure{Module: module, Class: class, Message: message, Args: []any{message}, Kwargs: kwargs}
}

// noValidHost is the one exception that all of the conductor's paths handle. Tenants read it.
func noValidHost(reason string) error {
	return failure("nova.exception", "NoValidHost", "No valid host was found. "+reason, map[string]any{"reason": reason})
}

// Health checks look for the wording of these two.

func noSuchMethod(method string) error {
	return failure("oslo_messaging.rpc.dispatcher", "NoSuchMethod", "Endpoint does not support RPC method "+method, nil)
}

func unsupportedVersion(version, method string) error {
	return failure("oslo_messaging.rpc.dispatcher", "UnsupportedVersion",
		fmt.Sprintf("Endpoint does not support RPC version %s. Attempted method: %s", version, method), nil)
}
