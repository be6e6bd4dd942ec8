package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/planning/rebalance"
	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/server"
)

// rebalancer is the flags of `berth rebalance`.
type rebalancer struct {
	*rolloutClient
	loader              *loader
	options             rebalance.Options
	requestFile, flavor string
	count, maxMoves     int
	tolerance           float64
	budget, maxFailures int
	apply, approve      bool
}

func rebalanceCommand(build Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance make_room|consolidate|spread|groups [HOST...]",
		Short: "Plan moves of servers towards a goal, and carry them out",
		Long: `Plan a short list of server moves that reaches a goal:

  make_room    let a request be placed, given by --flavor or --request
  consolidate  empty the named hosts, or as many as possible
  spread       even out the load within each zone
  groups       repair the server groups whose policy is broken

Without --apply this shows the plan, and changes nothing. With it the moves run as a rollout.
With --inventory it plans on that file, and needs no server.

Exit status: 0 the goal is reached, 1 it is not, 2 bad input.`,
		Example: `  berth rebalance make_room --flavor xlarge --count 2
  berth rebalance consolidate node05 node06 --apply --budget 2 --watch
  berth rebalance spread --inventory cloud.yaml --zone a -o json`,
		Args: cobra.MinimumNArgs(1),
	}
	r, flags := &rebalancer{rolloutClient: newRolloutClient(cmd), loader: newLoader(cmd, build, "inventory")}, cmd.Flags()
	flags.StringVar(&r.flavor, "flavor", "", "For make_room: the `name` or id of a flavor")
	flags.IntVar(&r.count, "count", 1, "For make_room: how many of --flavor")
	flags.StringVar(&r.requestFile, "request", "",
		"For make_room: JSON `file` with a body of POST /v1/schedule, or - for standard input")
	flags.Float64Var(&r.tolerance, "tolerance", rebalance.DefaultTolerancePercent,
		"For spread: the gap in load between two hosts that is good enough, in percentage `points`")
	flags.BoolVar(&r.options.Soft, "soft", false, "For groups: repair soft policies too")
	flags.StringVar(&r.options.AvailabilityZone, "zone", "",
		"Move servers only in this availability `zone`, and ask for --flavor there")
	flags.StringSliceVar(&r.options.IgnoreHosts, "ignore-host", nil, "Move no server from or to these `hosts`")
	flags.IntVar(&r.maxMoves, "max-moves", rebalance.DefaultMaxMoves, "Most moves in the plan")
	flags.BoolVar(&r.apply, "apply", false, "Carry the plan out, as a rollout")
	flags.BoolVar(&r.approve, "approve", true, "With --apply: begin at once; if false, the rollout waits for approval")
	flags.IntVar(&r.budget, "budget", 1, "With --apply: moves at once")
	flags.IntVar(&r.maxFailures, "max-failures", 1, "With --apply: failed moves after which no more are begun")
	cmd.MarkFlagsMutuallyExclusive("flavor", "request")
	cmd.MarkFlagsMutuallyExclusive("count", "request")
	cmd.MarkFlagsMutuallyExclusive("inventory", "url")
	completeFirstArgument(cmd, "make_room", "consolidate", "spread", "groups")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return r.run(args[0], args[1:]) }
	return cmd
}

func (r *rebalancer) checkFlags() error {
	given := r.cmd.Flags().Changed
	for _, flag := range []string{"watch", "approve", "budget", "max-failures"} {
		if given(flag) && !r.apply {
			return fmt.Errorf("--%s needs --apply", flag)
		}
	}
	switch asks := r.flavor != "" || r.requestFile != ""; {
	case r.apply && given("inventory"):
		return errors.New("--apply needs a running Berth; serve the inventory, and leave --inventory out")
	case !(r.tolerance >= 0 && r.tolerance <= 100):
		return errors.New("--tolerance must be between 0 and 100")
	case given("config") && !given("inventory"):
		return errors.New("--config needs --inventory; a running Berth plans with its own settings")
	case r.options.Goal == rebalance.MakeRoom && !asks:
		return errors.New("make_room needs --flavor or --request")
	case r.options.Goal != rebalance.MakeRoom && (asks || given("count")):
		return errors.New("--flavor, --count and --request are for make_room")
	}
	return nil
}

// body returns the body of POST /v1/rebalance/plan.
func (r *rebalancer) body() (any, error) {
	body := struct {
		rebalance.Options
		Request any `json:"request,omitzero"`
	}{Options: r.options}
	if body.MaxMoves = &r.maxMoves; r.cmd.Flags().Changed("tolerance") {
		body.TolerancePercent = &r.tolerance
	}
	if r.flavor != "" {
		body.Request = map[string]any{
			"flavor": map[string]string{"name": r.flavor}, "num_instances": r.count,
			"availability_zone": r.options.AvailabilityZone,
		}
	} else if r.requestFile != "" {
		var request jsontext.Value
		if err := readJSON(r.cmd, r.requestFile, &request); err != nil {
			return nil, fmt.Errorf("%s: %w", r.requestFile, err)
		}
		body.Request = request
	}
	return body, nil
}

func (r *rebalancer) run(goal string, hosts []string) error {
	r.options.Goal, r.options.Hosts = rebalance.Goal(strings.ReplaceAll(goal, "-", "_")), hosts
	if err := r.checkFlags(); err != nil {
		return server.BadInput(err)
	}
	body, err := r.body()
	if err != nil {
		return server.BadInput(err)
	}
	planner := &planner{cmd: r.cmd, loader: r.loader, berth: r.berth}
	plan, err := ask(planner, http.MethodPost, "/v1/rebalance/plan", body, func(p api.Planning) (*rebalance.Plan, error) {
		var request api.RebalanceRequest
		if err := decodeAsAPI(body, &request); err != nil {
			return nil, err
		}
		route := api.Rebalancer{Placer: api.Placer{Catalog: p.Catalog}, Planner: rebalance.New(p.Planner)}
		return route.Plan(r.cmd.Context(), &request)
	})
	if err != nil {
		return err
	}
	if err := r.finish(plan); err != nil || plan.Reached {
		return err
	}
	return errors.New("the goal is not reached: " + plan.Reason)
}

// finish prints a plan, and with --apply starts its rollout. With -o json only the last of the two is printed.
func (r *rebalancer) finish(plan *rebalance.Plan) error {
	starts := r.apply && len(plan.Moves) > 0
	if !starts || !r.out.json {
		if err := r.out.print(plan, func(w io.Writer) { printRebalance(w, plan, r.apply) }); err != nil || !starts {
			return err
		}
	}
	return r.show(http.MethodPost, rolloutsPath, rollout.Spec{
		Action: rollout.Rebalance, Moves: plan.Moves, Budget: &r.budget, MaxFailures: &r.maxFailures, Approved: r.approve,
	})
}
