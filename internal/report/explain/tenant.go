package explain

import (
	"context"

	"github.com/berth/berth/internal/report/decisions"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/decide"
)

const maxOwnRefusals = 20

// OwnRefusals is the answer of GET /v1/refusals/own.
type OwnRefusals struct {
	// Refusals are newest first.
	Refusals []decisions.OwnRefusal `json:"refusals"`
	// JudgedNow is a dry run for a server that has failed with no refusal on record.
	JudgedNow *decisions.OwnRefusal `json:"judged_now,omitempty"`
}

// Own tells a project why its server was refused. It takes a name, or the id of a server or a request.
// The answer for another project's server is that for one that does not exist.
// An empty projectID stands for every project, where there is no Keystone.
func (e Explainer) Own(ctx context.Context, projectID, of string) (*OwnRefusals, error) {
	log := e.Log.Read(ctx)
	own := &OwnRefusals{Refusals: log.OwnRefusals(decisions.Query{ProjectID: projectID, ID: of}, maxOwnRefusals)}
	if own.Refusals != nil {
		return own, nil
	}
	ids, err := e.Names.IDs(ctx, projectID, of)
	own.Refusals = log.OwnRefusals(decisions.Query{ProjectID: projectID, Name: of, NamedIDs: ids}, maxOwnRefusals)
	if own.Refusals == nil {
		id := of
		if len(ids) > 0 {
			id = ids[0]
		}
		own.JudgedNow = e.judgeOwn(ctx, projectID, id)
	}
	switch {
	case own.Refusals != nil || own.JudgedNow != nil:
		return own, nil
	case err != nil || log.Warnings != nil:
		return nil, decide.Errorf(scheduler.Unavailable, "the refusals cannot be searched now; try again later")
	}
	return nil, decide.Errorf(scheduler.NotFound, "your project has no recent refusal of a server or request %q", of)
}

// judgeOwn covers the boots that Nova refuses without asking Berth. It returns nil if it finds no reason.
func (e Explainer) judgeOwn(ctx context.Context, projectID, id string) *decisions.OwnRefusal {
	if e.Servers == nil || scheduler.CheckID("", id) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// A failure is not reported, as it could tell that another project has this server.
	server, _ := e.Servers.Server(ctx, id)
	if server == nil || server.request == nil || server.request.ProjectID != projectID ||
		server.Status != statusError || server.Host != "" {
		return nil
	}
	judged := e.judge(ctx, server)
	if judged.Outcome != string(scheduler.NoValidHost) {
		return nil
	}
	refusal := judged.ForTenant()
	refusal.Name = server.Name
	return &refusal
}
