package novarpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/internal/openstack/novaobject"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/support/texts"
)

func (d Door) selectDestinations(ctx context.Context, e *exchange) (any, error) {
	e.level = slog.LevelInfo
	var args struct {
		Spec        jsontext.Value `json:"spec_obj"`
		InstanceIDs []string       `json:"instance_uuids"`
		Objects     bool           `json:"return_objects"`
		Alternates  bool           `json:"return_alternates"`
	}
	switch err := e.decode(&args); {
	case err != nil:
		return nil, err
	case args.Spec == nil:
		return nil, errors.New("spec_obj is missing; is [upgrade_levels] scheduler below 4.3?")
	case slices.ContainsFunc(args.InstanceIDs, func(id string) bool { return !texts.IsUUID(id) }):
		return nil, errors.New("instance_uuids must be UUIDs")
	}
	spec, err := novaobject.DecodeSpec(args.Spec)
	if err != nil {
		return nil, err
	}
	// An instance of a multi-create keeps its num_instances for life, so the ids come first.
	spec.NumInstances = cmp.Or(len(args.InstanceIDs), spec.NumInstances)
	if spec.NumInstances < 1 || spec.NumInstances > scheduler.MaxInstances {
		reason := fmt.Sprintf("One request places 1 to %d instances.", scheduler.MaxInstances)
		return nil, &scheduler.Error{Code: scheduler.BadRequest, Message: reason, Public: reason}
	}
	e.notes = append(e.notes, slog.String("instance", clip(spec.InstanceID)), slog.Int("count", spec.NumInstances))

	answer, err := d.Select(ctx, &selection.Call{
		ID: e.ID, Spec: spec, InstanceIDs: args.InstanceIDs, Alternates: args.Alternates && args.Objects,
		GlobalRequestID: cmp.Or(e.GlobalRequestID, e.RequestID),
		NotBefore:       e.ContextTime, CallerTimeout: cmp.Or(e.MonitorTimeout, d.Timeout),
	})
	if err == nil && (len(answer) == 0 || slices.ContainsFunc(answer, isEmpty)) {
		err = fmt.Errorf("an answer for %d instances lacks a host", len(answer))
	}
	if err != nil {
		return nil, schedulingError{err}
	}
	e.notes = append(e.notes, slog.String("host", answer[0][0].Service))
	if !args.Objects {
		return spec.HostDicts(answer), nil
	}
	return spec.Selections(answer), nil
}

func isEmpty(selections []novaobject.Selection) bool { return len(selections) == 0 }
