// Package cli is the commands of the berth program.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/server"
)

// Build is what differs between programs that are built on Berth.
type Build struct {
	Plugins server.Plugins
	// Version is empty unless the linker has set one.
	Version string
}

const (
	exitFailed   = 1
	exitBadInput = 2
)

// exitError is an error that chooses the exit status. Any other error of a
// command gives exitFailed, unless it is a [server.InputError].
type exitError struct {
	error
	status int
}

func (e *exitError) Unwrap() error { return e.error }

func newRoot(build Build, stdout io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Berth places workloads next to their data",
		Example: `  berth serve                              # a demo cloud on http://127.0.0.1:8780
  berth serve --os-cloud prod --config /etc/nova/nova.conf
  berth schedule --inventory cloud.yaml --request boot.json`,
		Version:       build.version().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(commands(build)...)
	root.SetOut(stdout) // The completion command keeps the writer that it finds.
	addCompletion(root)
	return root
}

// Run carries out a command line, and returns its exit status.
func Run(ctx context.Context, build Build, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(build, stdout)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetErr(stderr)

	started := false
	walk(root, func(cmd *cobra.Command) { noteStart(cmd, &started) })
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	message := errorText(err)
	if !started && !cmd.HasParent() && strings.HasPrefix(message, "unknown command") {
		message = err.Error() // cobra has quoted the name, and lists suggestions on lines of their own.
	}
	fmt.Fprintln(stderr, "berth:", message)
	if !started {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitBadInput
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.status
	}
	if _, ok := errors.AsType[server.InputError](err); ok {
		return exitBadInput
	}
	return exitFailed
}

// noteStart tells a command's own errors from cobra's, which are about usage.
func noteStart(cmd *cobra.Command, started *bool) {
	if body := cmd.RunE; body != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return body(cmd, args)
		}
	}
}

// walk visits cmd and every command below it.
func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

// group returns a command that only holds others. Unlike cobra's default, it
// fails on a subcommand that it does not know. It shows the first example of each.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var examples []string
	for _, child := range children {
		first, _, _ := strings.Cut(child.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.AddCommand(children...)
	return cmd
}

func commands(build Build) []*cobra.Command {
	return []*cobra.Command{
		serveCommand(build),
		scheduleCommand(build),
		simulateCommand(build),
		snapshotCommand(build),
		generateCommand(),
		checkConfigCommand(build),
		doctorCommand(build),
		capacityCommand(build),
		headroomCommand(build),
		claimsCommand(),
		storeCommand(),
		explainCommand(),
		decisionsCommand(),
		refusalsCommand(),
		shadowCommand(),
		localityCommand(repairCommand()),
		rolloutCommand(),
		rebalanceCommand(build),
		attachmentsCommand(),
		versionCommand(build),
	}
}
