package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/planning"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/scheduler/policy"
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

// ask calls a route, or else offline, which is that route without the HTTP.
func ask[Answer any](
	ctx context.Context, p *planner, method, path string, body any, offline func(api.Planning) (*Answer, error),
) (*Answer, error) {
	if flags := p.cmd.Flags(); !flags.Changed("inventory") && !flags.Changed("config") {
		answer := new(Answer)
		return answer, p.berth.call(ctx, method, path, body, answer)
	}
	files, err := offlinePlanner(ctx, p.loader)
	if err != nil {
		return nil, err
	}
	answer, err := offline(api.Planning{Planner: files, Catalog: files.File})
	return answer, asBadInput(err)
}

// offlinePlanner loads the settings, and the inventory that they name.
func offlinePlanner(ctx context.Context, l *loader) (*planning.Planner, error) {
	loaded, err := l.load()
	if err != nil {
		return nil, err
	}
	printWarnings(l.cmd, loaded.Warnings)
	file, err := server.OfflineInventory(loaded.Config)
	if err != nil {
		return nil, err
	}
	s := scheduler.New(scheduler.Options{Chain: loaded.Chain, Catalog: file, Settings: policy.Settings(loaded.Config), Ephemeral: true})
	return planning.OfFile(file, s), file.Run(ctx, s)
}

// asBadInput marks an error for which the API would blame the caller.
func asBadInput(err error) error {
	if err != nil && api.AsError(err).Status < http.StatusInternalServerError {
		return server.BadInput(err)
	}
	return err
}

func printCaveats(w io.Writer, delegated []scheduler.Delegation, warnings []string) {
	for _, left := range delegated {
		fmt.Fprintf(w, "\nLeft to Nova: %s: %s\n", cell(left.Name), cell(left.Why))
	}
	for _, warning := range warnings {
		fmt.Fprintln(w, "\nWarning:", cell(warning))
	}
}
