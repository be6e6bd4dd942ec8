// Package explain tells what became of a server: from the recorded decisions, from what the
// cloud says of it now, and where those give no reason, from a dry run of its request.
package explain

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/hoststate"
	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

const (
	maxDecisions = 100
	maxListedIDs = 10
	// lookupTimeout lets the records be read while Nova hangs.
	lookupTimeout = 15 * time.Second
)

// Explanation is the answer of GET /v1/explain.
type Explanation struct {
	// Server is nil for a request's id, and for a server that is gone.
	Server *Server `json:"server,omitempty"`
	// Decisions are newest first. NextMarker is set if there are older ones.
	Decisions  []*decisions.Record `json:"decisions"`
	NextMarker string              `json:"next_marker,omitempty"`
	// JudgedNow is a dry run, made if there is no decision or none that accounts for a failure.
	JudgedNow *decisions.Record `json:"judged_now,omitempty"`
	Warnings  []string          `json:"warnings,omitempty"`
}

// Server is a server as the cloud has it now.
type Server struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Host   string `json:"host,omitempty"`
	Fault  string `json:"fault,omitempty"`
	// FailedAction is the server's latest action, such as "resize", if that failed.
	FailedAction string `json:"failed_action,omitempty"`

	// request is nil if the cloud does not keep it.
	request *scheduler.Request
}

// Servers is where servers are looked up.
type Servers interface {
	// Named returns the ids of the servers of all projects that have exactly this name.
	Named(ctx context.Context, name string) ([]string, error)
	// Server wraps [hoststate.ErrNotFound] if there is none.
	Server(ctx context.Context, id string) (*Server, error)
}

// Scheduler is the part of [scheduler.Scheduler] that changes nothing.
type Scheduler interface {
	Probe(ctx context.Context, request scheduler.Request) (*scheduler.Decision, error)
	View(see func(*hoststate.Snapshot)) error
}

// Explainer is safe for concurrent use.
type Explainer struct {
	Log *decisions.Log
	// Servers is nil for a source that has none.
	Servers Servers
	// Names is nil unless the source is OpenStack.
	Names     *Names
	Scheduler Scheduler
	Catalog   hoststate.Catalog
}

// Explain takes a server's name, or the id of a server, a volume, a claim or a request. Its errors are the scheduler's.
func (e Explainer) Explain(ctx context.Context, of string) (*Explanation, error) {
	log := e.Log.Read(ctx)
	x := &Explanation{Warnings: log.Warnings}
	x.read(log, decisions.Query{ID: of})
	server, err := e.find(ctx, of, len(x.Decisions) > 0)
	if server == nil && len(x.Decisions) == 0 && scheduler.CodeOf(err) != scheduler.BadRequest {
		// It may be the name of a pod, or of a server that was deleted or never came to be.
		ids, _ := e.Names.IDs(ctx, "", of) // If Nova fails, find has said so.
		x.read(log, decisions.Query{Name: of, NamedIDs: ids})
	}
	switch {
	case len(x.Decisions) > 0 && server == nil:
		if err != nil {
			x.Warnings = append(x.Warnings, err.Error())
		}
		return x, nil
	case err != nil:
		return nil, err
	case server == nil && scheduler.CheckID("", of) != nil:
		return nil, decide.Errorf(scheduler.BadRequest, "%q is neither an id nor the name of a server", of)
	case server == nil:
		return nil, decide.Errorf(scheduler.NotFound,
			"no recent decision concerns %s, and no server has that id or name", of)
	}
	x.Server = server
	x.read(log, decisions.Query{ID: server.ID})
	if server.request == nil {
		return x, nil
	}
	if x.lacksReason() {
		x.JudgedNow = e.judge(ctx, server)
	}
	x.correctPlaced()
	warnings, err := e.volumeWarnings(ctx, server)
	for _, warning := range warnings {
		x.Warnings = append(x.Warnings, warning.Message)
	}
	if err != nil {
		x.Warnings = append(x.Warnings, "its volumes could not be checked: "+err.Error())
	}
	return x, nil
}

func (x *Explanation) read(log *decisions.View, query decisions.Query) {
	x.Decisions, x.NextMarker = log.Page(query, maxDecisions)
}

// lacksReason reports whether there is no decision on the server itself, or it has failed and the newest was no refusal.
func (x *Explanation) lacksReason() bool {
	onServer := func(r *decisions.Record) bool { return r.Request.VolumeOperation == "" }
	return !slices.ContainsFunc(x.Decisions, onServer) ||
		x.Decisions[0].Outcome == decisions.Placed && (x.Server.Status == statusError || x.Server.FailedAction != "")
}

// correctPlaced shows a placed boot as failed if its server never reached a host.
func (x *Explanation) correctPlaced() {
	if x.Server.Status != statusError || x.Server.Host != "" {
		return
	}
	for i, r := range x.Decisions {
		if r.Outcome == decisions.Placed && !r.Request.Move && !r.Request.DryRun && r.Request.VolumeOperation == "" {
			x.Decisions[i] = r.AsFailed("Berth chose a host, but Nova then failed the server: " + x.Server.Fault)
		}
	}
}

// find returns nil if there is no such server. An id that has decisions is not tried as a name.
func (e Explainer) find(ctx context.Context, of string, hasDecisions bool) (*Server, error) {
	if e.Servers == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	server, err := e.Servers.Server(ctx, of)
	if errors.Is(err, hoststate.ErrNotFound) && !hasDecisions {
		var ids []string
		if ids, err = e.Servers.Named(ctx, of); len(ids) > 1 {
			return nil, decide.Errorf(scheduler.BadRequest, "%d servers are named %q; give an id, such as %s",
				len(ids), of, strings.Join(ids[:min(len(ids), maxListedIDs)], ", "))
		} else if len(ids) == 1 {
			server, err = e.Servers.Server(ctx, ids[0])
		}
	}
	if err != nil && !errors.Is(err, hoststate.ErrNotFound) {
		return nil, decide.Failure(scheduler.Unavailable, "the server could not be looked up", err)
	}
	return server, nil
}

// judge puts a server that has a host to the scheduler as a move, and any other as a boot.
func (e Explainer) judge(ctx context.Context, server *Server) *decisions.Record {
	request := *server.request
	request.DryRun, request.Replace, request.Verdicts, request.Chooser = true, true, true, scheduler.NovaUnlessPinned
	outcome := scheduler.Outcome{At: time.Now(), Request: &request}
	decision, err := e.Scheduler.Probe(ctx, request)
	outcome.Took, outcome.Decision = time.Since(outcome.At), decision
	if errors.As(err, &outcome.Err) {
		outcome.Decision = outcome.Err.Decision
	}
	return decisions.NewRecord(outcome)
}
