package novarpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/openstack/messaging"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/selection"
	"github.com/berth/berth/internal/support/requestid"
)

const instance = "11111111-1111-1111-1111-111111111111"

type fake struct {
	err       error
	call      *selection.Call
	requestID string
	heard     []string
	log       bytes.Buffer
}

func (f *fake) Select(ctx context.Context, call *selection.Call) (selection.Answer, error) {
	f.call, f.requestID = call, requestid.RequestID(ctx)
	return selection.Answer{{{Service: "node1", Node: "n1"}, {Service: "node2", Node: "n2"}}}, f.err
}

func (f *fake) AggregatesChanged()           { f.heard = append(f.heard, "aggregates") }
func (f *fake) InstancesChanged(host string) { f.heard = append(f.heard, host) }

// handle returns the result as JSON, or else the failure's class.
func (f *fake) handle(t *testing.T, message messaging.Message) (string, error) {
	door := Door{Selector: f, Hosts: f, Log: slog.New(slog.NewTextHandler(&f.log, nil)), Timeout: time.Minute}
	result, err := door.Handle(t.Context(), &message)
	if failure, ok := errors.AsType[*messaging.Failure](err); ok {
		return failure.Class, err
	}
	text, bad := json.Marshal(result, json.Deterministic(true))
	require.NoError(t, bad)
	return string(text), err
}

func selecting(t *testing.T, more string) messaging.Message {
	text, err := os.ReadFile("../../internal/openstack/novaobject/testdata/specs-current.json")
	require.NoError(t, err)
	var specs map[string]jsontext.Value
	require.NoError(t, json.Unmarshal(text, &specs))
	return messaging.Message{Method: "select_destinations", Version: "4.5",
		Args: fmt.Appendf(nil, `{"spec_obj": %s, %s}`, specs["boot"], more)}
}

func TestSelectDestinations(t *testing.T) {
	var f fake
	message := selecting(t, `"instance_uuids": ["`+instance+`"], "return_objects": true, "return_alternates": true`)
	message.ID, message.RequestID, message.ContextTime, message.MonitorTimeout = "m1", "req-"+instance, time.Unix(7, 0), time.Second
	result, err := f.handle(t, message)
	require.NoError(t, err)
	assert.Regexp(t, `^\[\[\{"nova_object.name":"Selection".*"node1".*"node2".*\]\]$`, result)
	assert.Equal(t, &selection.Call{ID: "m1", Spec: f.call.Spec, InstanceIDs: []string{instance}, Alternates: true,
		GlobalRequestID: "req-" + instance, NotBefore: time.Unix(7, 0), CallerTimeout: time.Second}, f.call)
	assert.Equal(t, []any{1, "req-" + instance}, []any{f.call.Spec.NumInstances, f.requestID})
	assert.Regexp(t, `^[^\n]* msg=call method=select_destinations took=\S+ instance=\S+ count=1 host=node1\n$`, f.log.String())

	result, err = f.handle(t, selecting(t, `"instance_uuids": null, "return_alternates": true`))
	require.NoError(t, err)
	assert.JSONEq(t, `[{"host": "node1", "nodename": "n1", "limits": {}}]`, result)
	assert.Equal(t, []any{3, false, time.Minute}, []any{f.call.Spec.NumInstances, f.call.Alternates, f.call.CallerTimeout})
	assert.Len(t, f.requestID, 40)
}

func TestOnlyThePublicReasonLeaves(t *testing.T) {
	for code, class := range map[scheduler.Code]string{
		scheduler.NoValidHost: "NoValidHost", scheduler.Unavailable: "NoValidHost", scheduler.BadRequest: "NoValidHost",
		scheduler.Internal: "InternalError",
	} {
		f := fake{err: &scheduler.Error{Code: code, Message: "node1 is full", Public: "100% full"}}
		got, err := f.handle(t, selecting(t, `"return_objects": true`))
		assert.Equal(t, class, got)
		sent, _ := errors.AsType[*messaging.Failure](err)
		assert.NotContains(t, fmt.Sprint(*sent), "node1")
		assert.Equal(t, class == "NoValidHost", sent.Args[0] == "No valid host was found. 100% full")
		assert.Contains(t, f.log.String(), "node1 is full")
	}
	_, err := (&fake{err: selection.ErrAbandoned}).handle(t, selecting(t, `"return_objects": true`))
	assert.Equal(t, messaging.ErrNoReply, err)
}

func TestABadCallReachesNoSelector(t *testing.T) {
	tooNew := selecting(t, `"return_objects": true`)
	tooNew.Args = bytes.Replace(tooNew.Args, []byte(`"1.15"`), []byte(`"1.16"`), 1)
	tooMany := strings.Repeat(`"`+instance+`",`, 100_000) + `"` + instance + `"`
	for class, message := range map[string]messaging.Message{
		"IncompatibleObjectVersion": tooNew,
		"MalformedCall":             selecting(t, `"instance_uuids": ["../usages"]`),
		"NoValidHost":               selecting(t, `"instance_uuids": [`+tooMany+`]`),
	} {
		var f fake
		got, _ := f.handle(t, message)
		assert.Equal(t, class, got)
		assert.Nil(t, f.call)
	}
}

func TestDispatch(t *testing.T) {
	var f fake
	for _, c := range []struct{ namespace, version, method, args, want string }{
		{"", "4.1", "update_aggregates", `{}`, "null"},
		{"", "4.1", "delete_aggregate", `{}`, "null"},
		{"", "4.2", "update_instance_info", `{"host_name": "a", "instance_info": {}}`, "null"},
		{"", "4.2", "sync_instance_info", `{"host_name": "b", "instance_uuids": []}`, "null"},
		{"", "4.2", "delete_instance_info", `{"host_name": "c", "instance_uuid": "` + instance + `"}`, "null"},
		{"", "4.2", "delete_instance_info", `{"host_name": 7}`, "MalformedCall"},
		{"", "4.2", "sync_instance_info", `{}`, "MalformedCall"},
		{"", "4.0", "select_destinations", `{"request_spec": {}}`, "MalformedCall"},
		{"", "4.6", "select_destinations", `{}`, "UnsupportedVersion"},
		{"", "3.0", "select_destinations", `{}`, "UnsupportedVersion"},
		{"other", "4.5", "select_destinations", `{}`, "UnsupportedVersion"},
		{"", "4.5", "ping", `{}`, "NoSuchMethod"},
		{"baseapi", "1.0", "ping", `{"arg": [1]}`, `{"arg":[1],"service":"scheduler"}`},
		{"", "1.0", "oslo_rpc_server_ping", `{}`, `"pong"`},
	} {
		got, _ := f.handle(t, messaging.Message{Namespace: c.namespace, Version: c.version, Method: c.method, Args: []byte(c.args)})
		assert.Equal(t, c.want, got, "%+v", c)
	}
	assert.Equal(t, []string{"aggregates", "aggregates", "a", "b", "c"}, f.heard)
}
