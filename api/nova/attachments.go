package nova

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/boot"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/texts"
)

const (
	// operationHeader names the record of an attach or detach, which /v1 shows.
	operationHeader = "X-Berth-Operation"
	maxAttachBytes  = 8 << 10
	// answerMargin is the percentage of the time left that is kept
	// for a timeout's answer to pass through another replica.
	answerMargin = 10
)

// Attachments puts a server's volume attaches and detaches through its queue.
type Attachments struct {
	Queues    *attach.Queues
	Nova      attach.Nova
	Versions  Versions
	Auth      Identifier
	Forwarder replica.Forwarder
	Log       *slog.Logger

	admission admission
}

// Intercept is an [Interceptor].
func (a *Attachments) Intercept(r *http.Request, route Route, next http.Handler) http.Handler {
	attaches := r.Method == http.MethodPost && route.Is("servers", "*", "os-volume_attachments")
	detaches := r.Method == http.MethodDelete && route.Is("servers", "*", "os-volume_attachments", "*")
	if route.Version != "v2.1" || !attaches && !detaches {
		return nil
	}
	return handle(a.Log, func(w http.ResponseWriter, r *http.Request) error {
		err := a.serve(w, r, route, next)
		if failure, ok := errors.AsType[*attach.Failure](err); ok {
			err = &boot.Fault{Status: failure.Status, Message: failure.Message}
		}
		if fault, ok := errors.AsType[*boot.Fault](err); ok &&
			(fault.Status == http.StatusTooManyRequests || fault.Status >= http.StatusServiceUnavailable) {
			w.Header().Set("Retry-After", "1")
		}
		return err
	})
}

// serve hands to next what Nova is bound to refuse, so that the refusal is Nova's own.
func (a *Attachments) serve(w http.ResponseWriter, r *http.Request, route Route, next http.Handler) error {
	if forwarded, err := a.Forwarder.Forward(w, r, attach.Role); err != nil {
		return &boot.Fault{
			Status: http.StatusServiceUnavailable, Message: "The attachment queues are moving to another replica.",
			Cause: err,
		}
	} else if forwarded {
		return nil
	}
	request, err := readAttachment(w, r, route)
	if err != nil {
		return err
	}
	var ticket *attach.Ticket
	if request != nil {
		if ticket, err = a.submit(r, request); err != nil {
			return err
		}
	}
	if ticket == nil {
		next.ServeHTTP(w, r)
		return nil
	}
	api.Note(r.Context(), slog.String("operation", ticket.ID))
	w.Header().Set(operationHeader, ticket.ID)
	return answer(w, r, request, ticket)
}

// submit returns no ticket if the caller cannot see the server, or Nova lacks the microversion.
func (a *Attachments) submit(r *http.Request, request *attach.Request) (*attach.Ticket, error) {
	ahead, pass := a.admission.takePlace(request.Target.Name)
	defer pass()
	caller, err := identify(a.Auth, r)
	if err != nil {
		return nil, err
	}
	request.Caller = attach.Caller{
		UserID: caller.UserID, ProjectID: caller.ProjectID, Token: api.Token(r),
		ServiceToken: r.Header.Get("X-Service-Token"),
	}
	if request.Nova.Version >= attach.SinceAsync {
		newest, err := newestMicroversion(r.Context(), a.Versions)
		if err != nil || request.Nova.Version > newest && request.Nova.Version != openstack.LatestMicroversion {
			return nil, err
		}
		request.Nova.Version = min(request.Nova.Version, newest)
	}
	if !a.admission.admits(r.Context(), a.Nova, request) {
		return nil, nil
	}
	select {
	case <-ahead:
		return a.Queues.Submit(r.Context(), request, pass)
	case <-r.Context().Done():
		return nil, proxyFault(r.Context().Err())
	}
}

func answer(w http.ResponseWriter, r *http.Request, request *attach.Request, ticket *attach.Ticket) error {
	ctx := r.Context()
	if deadline, set := ctx.Deadline(); set {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*(100-answerMargin)/100)
		defer cancel()
	}
	operation := ticket.Wait(ctx)
	if !operation.Finished() {
		return faultf(http.StatusGatewayTimeout, "Operation %s has not finished. It is safe to send the request again.",
			ticket.ID)
	}
	reply := ticket.TakeReply()
	if reply == nil && operation.Error != nil {
		return operation.Error
	}
	if reply == nil {
		reply = attach.StandIn(request, operation.Device)
	}
	reply = reply.As(request)
	writeAnswer(w, reply.Status, reply.Header, reply.Body)
	return nil
}

// readAttachment returns nil, with the body still to be read, unless the call
// names a server and a volume.
func readAttachment(w http.ResponseWriter, r *http.Request, route Route) (*attach.Request, error) {
	version, err := boot.MicroversionOf(r.Header)
	if err != nil {
		return nil, err
	}
	request := &attach.Request{
		Target: attach.Target{Kind: attach.Server, Name: strings.ToLower(route.Path[1])}, Action: attach.Detach,
		Nova: attach.NovaCall{
			Version: version, ProjectInPath: route.ProjectID, Header: http.Header{"X-Forwarded-For": {forwardedFor(r)}},
		},
	}
	// Not Accept-Language: the executor reads Nova's refusals.
	copyHeaders(request.Nova.Header, r.Header, func(name string) bool {
		return name == "User-Agent" || name == "Origin"
	})
	if r.Method == http.MethodDelete {
		request.VolumeID = route.Path[3]
	} else if err := readAttach(w, r, request); err != nil {
		return nil, err
	}
	request.VolumeID = strings.ToLower(request.VolumeID)
	if !texts.IsUUID(request.Target.Name) || !texts.IsUUID(request.VolumeID) {
		return nil, nil
	}
	return request, nil
}

func readAttach(w http.ResponseWriter, r *http.Request, request *attach.Request) error {
	body, err := readBody(w, r, maxAttachBytes)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var document map[string]map[string]json.RawMessage
	if json.Unmarshal(body, &document) == nil && len(document) == 1 {
		request.Action, request.Nova.Fields = attach.Attach, document["volumeAttachment"]
		_ = json.Unmarshal(request.Nova.Fields["volumeId"], &request.VolumeID) // Else it stays empty.
	}
	return nil
}
