package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/server"
)

const (
	rolloutsPath   = "/v1/rollouts"
	exampleRollout = "019b5542-3f1e-7c4a-9d0e-1f7a4c2b9e11"
)

func rolloutPath(id string) string { return rolloutsPath + "/" + url.PathEscape(id) }

func rolloutCommand() *cobra.Command {
	return group("rollout", "Add, maintain and drain hosts in parallel, within a budget",
		planRolloutCommand(), startRolloutCommand(), rolloutStatusCommand(), setBudgetCommand(),
		rolloutVerbCommand("approve", "Let a rollout begin"),
		rolloutVerbCommand("pause", "Begin nothing more until it is resumed; hooks and moves under way finish"),
		rolloutVerbCommand("resume", "Go on with a paused or imported rollout"),
		rolloutVerbCommand("cancel", "Begin no more hosts; those whose hook has begun are finished"))
}

// rolloutClient is the flags and calls that the rollout commands share.
type rolloutClient struct {
	cmd   *cobra.Command
	berth *remote
	out   *output
	watch bool
}

func newRolloutClient(cmd *cobra.Command) *rolloutClient {
	c := &rolloutClient{cmd: cmd, berth: newRemote(cmd), out: newOutput(cmd)}
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "Show progress until the rollout ends, and fail unless it succeeds")
	return c
}

// show makes a call that answers with a rollout, and prints or follows that.
func (c *rolloutClient) show(method, path string, body any) error {
	var status rollout.Status
	if err := c.berth.call(c.cmd.Context(), method, path, body, &status); err != nil {
		return err
	}
	if c.watch {
		return c.follow(&status)
	}
	return c.out.print(status, func(w io.Writer) {
		if printRollout(w, &status); status.State == rollout.Running && len(status.Hosts) > 0 {
			fmt.Fprintf(w, "\nTo see how each ends: berth rollout status %s --watch\n", status.ID)
		}
	})
}

func (c *rolloutClient) showPlan(spec rollout.Spec) error {
	var plan rollout.Plan
	if err := c.berth.call(c.cmd.Context(), http.MethodPost, rolloutsPath+"/plan", spec, &plan); err != nil {
		return err
	}
	if err := c.out.print(plan, func(w io.Writer) { printPlan(w, &plan) }); err != nil || len(plan.Problems) == 0 {
		return err
	}
	return errors.New("the plan has problems")
}

func planRolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [add|maintain|drain|restore HOST...]",
		Short: "Show the waves and moves of a rollout, and change nothing",
		Example: "  berth rollout plan maintain node01 node02 node03 --budget 2\n" +
			"  berth rollout plan -f patch.yaml --set rack-a",
	}
	c, flags := &rolloutClient{cmd: cmd, berth: newRemote(cmd), out: newOutput(cmd)}, newSpecFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec, err := flags.spec(args)
		if err != nil {
			return err
		}
		return c.showPlan(spec)
	}
	return cmd
}

func startRolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "start [add|maintain|drain|restore HOST...]", Short: "Make a rollout, which begins once it is approved",
		Example: "  berth rollout start add node07 node08 --budget 2 --approve --watch\n" +
			"  berth rollout start -f patch.yaml",
	}
	c, flags := newRolloutClient(cmd), newSpecFlags(cmd)
	approve := cmd.Flags().Bool("approve", false, "Begin at once")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec, err := flags.spec(args)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("approve") {
			spec.Approved = *approve
		}
		return c.show(http.MethodPost, rolloutsPath, spec)
	}
	return cmd
}

func rolloutVerbCommand(verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1)}
	cmd.Example = "  berth rollout " + verb + " " + exampleRollout + " --watch"
	c := newRolloutClient(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return c.show(http.MethodPost, rolloutPath(args[0])+"/"+verb, nil)
	}
	return cmd
}

func setBudgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set-budget ID BUDGET", Short: "Change how many machines may be out at once", Args: cobra.ExactArgs(2),
	}
	cmd.Example = "  berth rollout set-budget " + exampleRollout + " 4"
	c := newRolloutClient(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		budget, err := strconv.Atoi(args[1])
		if err != nil {
			return server.BadInput(fmt.Errorf("the budget %q is not a whole number", args[1]))
		}
		return c.show(http.MethodPut, rolloutPath(args[0])+"/budget", map[string]int{"budget": budget})
	}
	return cmd
}

func rolloutStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [ID]", Short: "Show a rollout, or list them all", Args: cobra.MaximumNArgs(1)}
	cmd.Example = "  berth rollout status\n  berth rollout status " + exampleRollout + " --watch"
	c := newRolloutClient(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			return c.show(http.MethodGet, rolloutPath(args[0]), nil)
		}
		if c.watch {
			return server.BadInput(errors.New("--watch needs a rollout's id"))
		}
		return getAndPrint(c.berth, c.out, rolloutsPath, printRolloutList)
	}
	return cmd
}

func repairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "repair [SERVER...]", Short: "Bring servers and their volumes together, by whichever move copies less",
		Long:    "Without --apply this shows the plan, and changes nothing. With it the repair runs as a rollout.",
		Example: "  berth locality repair\n  berth locality repair --host node07 --concurrency 2 --apply --watch",
	}
	c := newRolloutClient(cmd)
	hosts := cmd.Flags().StringSlice("host", nil, "Only servers on these `hosts`")
	concurrency := cmd.Flags().Int("concurrency", 1, "Servers repaired at once")
	maxFailures := cmd.Flags().Int("max-failures", rollout.MaxNames, "Failed repairs after which no more are begun")
	apply := cmd.Flags().Bool("apply", false, "Carry the plan out")
	cmd.RunE = func(_ *cobra.Command, servers []string) error {
		spec := rollout.Spec{
			Action: rollout.Repair, Hosts: *hosts, Servers: servers, Budget: concurrency, MaxFailures: maxFailures,
			Approved: true,
		}
		if *apply {
			return c.show(http.MethodPost, rolloutsPath, spec)
		}
		return c.showPlan(spec)
	}
	return cmd
}
