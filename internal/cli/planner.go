package cli

import (
	"bytes"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/server"
)

// planner is the flags of a command that asks a running Berth, or works offline on an inventory.
type planner struct {
	cmd    *cobra.Command
	loader *loader
	berth  *remote
}

func newPlanner(cmd *cobra.Command, build Build) *planner {
	p := &planner{cmd: cmd, loader: newLoader(cmd, build, "inventory"), berth: newRemote(cmd)}
	cmd.MarkFlagsMutuallyExclusive("inventory", "url")
	cmd.MarkFlagsMutuallyExclusive("config", "url")
	return p
}

// ask calls a route of a running Berth. With --inventory or --config it calls offline, which does that route's work.
func ask[Answer any](
	p *planner, method, path string, body any, offline func(api.Planning) (*Answer, error),
) (*Answer, error) {
	if flags := p.cmd.Flags(); !flags.Changed("inventory") && !flags.Changed("config") {
		answer := new(Answer)
		return answer, p.berth.call(p.cmd.Context(), method, path, body, answer)
	}
	s, file, err := p.loader.offlineScheduler()
	if err != nil {
		return nil, err
	}
	answer, err := offline(api.Planning{Planner: planning.OfFile(file, s), Catalog: file})
	return answer, asBadInput(err)
}

// decodeAsAPI passes a body through JSON into v, so that an offline command applies the API's rules.
func decodeAsAPI(body, v any) error {
	var text bytes.Buffer
	if err := api.Encode(&text, body); err != nil {
		return api.Invalid("request", "%v", err)
	}
	return api.DecodeFrom(&text, v)
}

// asBadInput marks an error for which the API would blame the caller.
func asBadInput(err error) error {
	if err != nil && api.AsError(err).Status < http.StatusInternalServerError {
		return server.BadInput(err)
	}
	return err
}
