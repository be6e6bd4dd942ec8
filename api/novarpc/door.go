// Package novarpc is the front door for Nova's own scheduler API, which arrives as oslo.messaging's calls and casts.
package novarpc

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/support/requestid"
	"github.com/berth/berth/internal/support/texts"
)

// Selector chooses and claims hosts. Its error is a *scheduler.Error, or [selection.ErrAbandoned].
type Selector interface {
	Select(ctx context.Context, call *selection.Call) (selection.Answer, error)
}

// Hosts receives the casts that Nova sends to every scheduler.
type Hosts interface {
	AggregatesChanged()
	InstancesChanged(host string)
}

// Door answers as nova-scheduler does.
type Door struct {
	Selector
	Hosts
	Log *slog.Logger
	// Timeout is Nova's rpc_response_timeout: how long a caller waits, unless its call says.
	Timeout time.Duration
}

// exchange is one message, and what its log line will say.
type exchange struct {
	*messaging.Message
	level slog.Level
	notes []slog.Attr
}

type method func(Door, context.Context, *exchange) (any, error)

// endpoints are those of nova-scheduler: its manager, every Nova service's, and oslo.messaging's own.
var endpoints = []struct {
	namespace, version string
	methods            map[string]method
}{
	{"", "4.5", map[string]method{
		"select_destinations":  Door.selectDestinations,
		"update_aggregates":    Door.aggregatesChanged,
		"delete_aggregate":     Door.aggregatesChanged,
		"update_instance_info": Door.instancesChanged,
		"sync_instance_info":   Door.instancesChanged,
		"delete_instance_info": Door.instancesChanged,
	}},
	{"baseapi", "1.1", map[string]method{"ping": Door.ping, "get_backdoor_port": always(nil)}},
	{"", "1.0", map[string]method{"oslo_rpc_server_ping": always("pong")}},
}

// Handle answers one message. Its error is a *[messaging.Failure], or [messaging.ErrNoReply].
func (d Door) Handle(ctx context.Context, message *messaging.Message) (any, error) {
	start, id := time.Now(), message.RequestID
	if rest, ok := strings.CutPrefix(id, "req-"); !ok || !texts.IsUUID(rest) {
		id = "req-" + uuid.NewString()
	}
	ctx = requestid.WithRequestID(ctx, id)

	e := &exchange{Message: message, level: slog.LevelDebug}
	result, err := d.dispatch(ctx, e)
	if err != nil {
		err = e.refuse(err)
	}
	attrs := []slog.Attr{slog.String("method", clip(e.Method)), slog.Duration("took", time.Since(start))}
	if e.Redelivered {
		attrs = append(attrs, slog.Bool("redelivered", true))
	}
	d.Log.LogAttrs(ctx, e.level, "call", append(attrs, e.notes...)...)
	return result, err
}

func (d Door) dispatch(ctx context.Context, e *exchange) (any, error) {
	version, compatible := e.Version, false
	for _, endpoint := range endpoints {
		if endpoint.namespace == e.Namespace && novaobject.Compatible(endpoint.version, version) {
			if method, found := endpoint.methods[e.Method]; found {
				return method(d, ctx, e)
			}
			compatible = true
		}
	}
	if compatible {
		return nil, noSuchMethod(clip(e.Method))
	}
	return nil, unsupportedVersion(clip(version), clip(e.Method))
}

func (e *exchange) decode(args any) error { return json.Unmarshal(e.Args, args, novaobject.Lenient) }

func always(result any) method {
	return func(Door, context.Context, *exchange) (any, error) { return result, nil }
}

func (Door) ping(_ context.Context, e *exchange) (any, error) {
	var args struct {
		Arg jsontext.Value `json:"arg"`
	}
	if err := e.decode(&args); err != nil {
		return nil, err
	}
	return map[string]any{"service": "scheduler", "arg": args.Arg}, nil
}

func (d Door) aggregatesChanged(context.Context, *exchange) (any, error) {
	d.AggregatesChanged()
	return nil, nil
}

// instancesChanged reads only the host of a compute node's cast. The instances themselves are read from the cloud.
func (d Door) instancesChanged(_ context.Context, e *exchange) (any, error) {
	var args struct {
		Host string `json:"host_name"`
	}
	if err := e.decode(&args); err != nil {
		return nil, err
	}
	if args.Host == "" || len(args.Host) > maxName {
		return nil, errors.New("host_name must have 1 to 255 bytes")
	}
	d.InstancesChanged(args.Host)
	return nil, nil
}

const maxName = 255

func clip(text string) string { return texts.Clip(text, maxName) }
