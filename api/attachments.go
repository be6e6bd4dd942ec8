package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/store/replica"
	"github.com/berth/berth/internal/support/texts"
)

const (
	operationsPath    = "/v1/attachments/operations"
	maxOperationsPage = 1000
	maxConnectorBytes = 8 << 10
	maxWait           = time.Minute
)

// Attachments serves /v1/attachments.
type Attachments struct {
	Queues *attach.Queues
	// Nodes is nil if there is no hook.
	Nodes     *attach.Nodes
	Auth      Auth
	Forwarder replica.Forwarder
	// Draining ends every wait when it is closed.
	Draining <-chan struct{}
}

// Mount adds the routes.
func (a Attachments) Mount(router *Router) {
	router.Operator.Post(operationsPath, a.atLeader(a.submit))
	router.Operator.Get(operationsPath, a.atLeader(a.list))
	router.Public.Get(operationsPath+"/{id}", a.atLeader(a.poll))
	router.Operator.Get("/v1/attachments/queues", a.atLeader(a.queues))
	router.Operator.Get("/v1/attachments/nodes/{node}", a.atLeader(a.node))
}

// atLeader runs a handler on the replica that has the queues.
func (a Attachments) atLeader(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return atLeader(a.Forwarder, attach.Role)(Handle(func(w http.ResponseWriter, r *http.Request) error {
		err := handler(w, r)
		if failure, ok := errors.AsType[*attach.Failure](err); ok {
			return Errorf(failure.Status, "%s", failure.Message)
		}
		return err
	})).ServeHTTP
}

// NodeOperation is the body of POST /v1/attachments/operations.
type NodeOperation struct {
	Node      string         `json:"node"`
	Action    attach.Action  `json:"action"`
	VolumeID  string         `json:"volume_id"`
	Mode      string         `json:"mode,omitempty"`
	Connector map[string]any `json:"connector,omitempty"`
}

// Check refuses what no node could be asked.
func (o NodeOperation) Check() error {
	var connector bytes.Buffer
	switch {
	case o.Action != attach.Attach && o.Action != attach.Detach:
		return Invalid("action", "must be attach or detach")
	case !texts.IsUUID(o.VolumeID):
		return Invalid("volume_id", "%q is not a UUID", clip(o.VolumeID))
	case o.Action == attach.Detach && (o.Mode != "" || o.Connector != nil):
		return Invalid("action", "a detach takes no mode or connector")
	case o.Mode != "" && o.Mode != "rw" && o.Mode != "ro":
		return Invalid("mode", "must be rw or ro")
	case Encode(&connector, o.Connector) != nil || connector.Len() > maxConnectorBytes:
		return Invalid("connector", "is larger than the limit of %d KiB", maxConnectorBytes>>10)
	case strings.HasPrefix(o.Node, "-") || strings.HasPrefix(o.Node, "."):
		// A hook is likely to put the name in a command or a path.
		return Invalid("node", "must not begin with '-' or '.'")
	}
	return scheduler.CheckID("node", o.Node)
}

func (o NodeOperation) request(caller attach.Caller) *attach.Request {
	request := &attach.Request{
		Target: attach.Target{Kind: attach.Node, Name: o.Node}, Action: o.Action, VolumeID: strings.ToLower(o.VolumeID),
		Caller: caller,
	}
	if o.Action == attach.Attach {
		request.Options = attach.NodeOptions{Mode: cmp.Or(o.Mode, "rw"), Connector: map[string]any{"host": o.Node}}
		maps.Copy(request.Options.Connector, o.Connector)
	}
	return request
}

func (a Attachments) submit(w http.ResponseWriter, r *http.Request) error {
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	var body NodeOperation
	if err := Decode(r, &body); err != nil {
		return err
	}
	if err := body.Check(); err != nil {
		return err
	}
	caller := Caller(r.Context())
	if caller.ProjectID == "" {
		return Errorf(http.StatusForbidden, "Cinder is called with your token, so it must be scoped to a project")
	}
	ticket, err := a.Queues.Submit(r.Context(),
		body.request(attach.Caller{UserID: caller.UserID, ProjectID: caller.ProjectID, Token: Token(r)}), nil)
	if err != nil {
		return err
	}
	Note(r.Context(), slog.String("operation", ticket.ID))
	w.Header().Set("Location", operationsPath+"/"+ticket.ID)
	WriteJSON(w, http.StatusAccepted, a.await(r.Context(), ticket, wait))
	return nil
}

// poll also admits a member to the operations of its own project.
func (a Attachments) poll(w http.ResponseWriter, r *http.Request) error {
	caller, err := a.Auth.Identify(r)
	if err != nil {
		return err
	}
	id, err := PathID(r, "id")
	if err != nil {
		return err
	}
	wait, err := waitOf(r)
	if err != nil {
		return err
	}
	ticket, err := a.Queues.Find(id)
	if err != nil {
		return err
	}
	if o := ticket.Operation(); !a.Auth.isOperator(caller) &&
		(o.Target.Kind != attach.Server || caller.ProjectID == "" || o.ProjectID != caller.ProjectID) {
		return attach.NotFound(id)
	}
	WriteJSON(w, http.StatusOK, a.await(r.Context(), ticket, wait))
	return nil
}

func waitOf(r *http.Request) (time.Duration, error) {
	query, err := Query(r, "wait")
	if err != nil || !query.Has("wait") {
		return 0, err
	}
	wait, err := time.ParseDuration(query.Get("wait"))
	if err != nil || wait < 0 || wait > maxWait {
		return 0, Invalid("wait", "must be a duration from 0s to 60s")
	}
	return wait, nil
}

func (a Attachments) await(ctx context.Context, ticket *attach.Ticket, wait time.Duration) attach.Operation {
	if deadline, set := ctx.Deadline(); set {
		wait = min(wait, time.Until(deadline)*9/10) // So that a replica that forwarded the call is still listening.
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	go func() {
		select {
		case <-a.Draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ticket.Wait(ctx)
}

// OperationsPage is the answer of GET /v1/attachments/operations.
type OperationsPage struct {
	Operations []attach.Operation `json:"operations"`
	// NextMarker is set on a full page.
	NextMarker string `json:"next_marker,omitempty"`
}

func (a Attachments) list(w http.ResponseWriter, r *http.Request) error {
	query, limit, err := pageQuery(r, maxOperationsPage, "limit", "marker", "target", "volume_id", "state")
	if err != nil {
		return err
	}
	if !slices.Contains([]attach.State{"", attach.Queued, attach.Running, attach.Succeeded, attach.Failed},
		attach.State(query.Get("state"))) {
		return Invalid("state", "must be queued, running, succeeded or failed")
	}
	var page OperationsPage
	if page.Operations, err = a.Queues.List(limit, operationFilter(query)); err != nil {
		return err
	}
	if len(page.Operations) == limit {
		page.NextMarker = page.Operations[limit-1].ID
	}
	WriteJSON(w, http.StatusOK, page)
	return nil
}

func operationFilter(query url.Values) func(*attach.Operation) bool {
	marker, target := query.Get("marker"), query.Get("target")
	volume, state := strings.ToLower(query.Get("volume_id")), attach.State(query.Get("state"))
	return func(o *attach.Operation) bool {
		return o.ID > marker && (target == "" || o.Target.Name == target) && (volume == "" || o.VolumeID == volume) &&
			(state == "" || o.State == state)
	}
}

func (a Attachments) queues(w http.ResponseWriter, _ *http.Request) error {
	queues, err := a.Queues.Statuses()
	if err == nil {
		WriteJSON(w, http.StatusOK, map[string]any{"queues": queues})
	}
	return err
}

// NodeVolume is an entry of GET /v1/attachments/nodes/{node}.
type NodeVolume struct {
	VolumeID     string       `json:"volume_id"`
	Phase        attach.Phase `json:"phase"`
	Mode         string       `json:"mode"`
	AttachmentID string       `json:"attachment_id,omitempty"`
	Device       string       `json:"device,omitempty"`
}

func (a Attachments) node(w http.ResponseWriter, r *http.Request) error {
	name, err := PathID(r, "node")
	if err != nil {
		return err
	}
	if err := a.Queues.Ready(); err != nil {
		return err
	}
	if a.Nodes == nil {
		return Errorf(http.StatusBadRequest, "Berth is not set up to attach volumes to a node: see attach.hook")
	}
	var volumes []NodeVolume
	for _, c := range a.Nodes.Connections(name) {
		volumes = append(volumes, NodeVolume{c.VolumeID, c.Phase, c.Mode, c.AttachmentID, c.Device})
	}
	WriteJSON(w, http.StatusOK, map[string]any{"volumes": volumes})
	return nil
}
