package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"github.com/berth/berth/internal/rollout"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/support/texts"
	"github.com/berth/berth/internal/support/yamlfile"
)

const maxRolloutFileBytes = 1 << 20

// specFlags is how `plan` and `start` are told of a rollout: by a document,
// by arguments and flags, or by both, and then the flags win.
type specFlags struct {
	cmd                                              *cobra.Command
	file, slotTimeout, soleCopy, unmovable, detached string
	choices                                          map[string]string
	sets, quorum, machines, labels                   []string
	budget, maxFailures, movesPerHost                int
	join                                             bool
}

func newSpecFlags(cmd *cobra.Command) *specFlags {
	f, flags := &specFlags{cmd: cmd}, cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "YAML or JSON `file` that describes the rollout; - is standard input")
	flags.StringSliceVar(&f.sets, "set", nil, "Take only the document's sets of these `names`")
	flags.IntVar(&f.budget, "budget", 1, "Machines out of service at once")
	flags.IntVar(&f.maxFailures, "max-failures", 1, "Failed machines after which no more are begun")
	flags.StringVar(&f.slotTimeout, "slot-timeout", "4h", "Longest `time` that a host waits for a slot")
	flags.StringArrayVar(&f.quorum, "quorum", nil, "A quorum group, as `NAME=HOST,HOST`; may be repeated")
	flags.StringSliceVar(&f.labels, "quorum-label", nil, "Pod label `key` whose values are quorum groups")
	flags.StringArrayVar(&f.machines, "machine", nil, "Hosts that are one machine, as `NAME=HOST,HOST`; may be repeated")
	flags.StringVar(&f.soleCopy, "sole-copy", "stop", "For a volume's only copy: stop, migrate, shutdown or accept-outage")
	flags.StringVar(&f.unmovable, "unmovable", "stop",
		"For a server that cannot move: stop, force, shutdown or accept-outage")
	flags.StringVar(&f.detached, "detached", "accept-outage",
		"For a detached volume's only copy: stop, migrate or accept-outage")
	flags.StringToStringVar(&f.choices, "choice", nil,
		"The choice for one server or volume, as `ID=CHOICE`; may be repeated")
	flags.IntVar(&f.movesPerHost, "moves-per-host", 1, "Moves at once from one machine")
	flags.BoolVar(&f.join, "join", false, "End with rollout.join_hook, one host at a time")
	completeFirstArgument(cmd, "add", "maintain", "drain", "restore")
	completeValues(cmd, "sole-copy", "stop", "migrate", "shutdown", "accept-outage")
	completeValues(cmd, "unmovable", "stop", "force", "shutdown", "accept-outage")
	completeValues(cmd, "detached", "stop", "migrate", "accept-outage")
	return f
}

// spec takes the arguments ACTION HOST...
func (f *specFlags) spec(args []string) (spec rollout.Spec, err error) {
	if f.file == "" && len(args) == 0 {
		return spec, server.BadInput(errors.New("give an action and hosts, or --file"))
	}
	if f.file != "" {
		if spec, err = readRolloutFile(f.cmd, f.file); err != nil {
			return spec, server.BadInput(err)
		}
	}
	if len(args) > 0 {
		spec.Action, spec.Hosts = rollout.Action(args[0]), append(spec.Hosts, args[1:]...)
	}
	f.cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "budget":
			spec.Budget = &f.budget
		case "max-failures":
			spec.MaxFailures = &f.maxFailures
		case "slot-timeout":
			spec.SlotTimeout = f.slotTimeout
		case "sole-copy":
			spec.SoleCopy = rollout.Choice(f.soleCopy)
		case "unmovable":
			spec.Unmovable = rollout.Choice(f.unmovable)
		case "detached":
			spec.Detached = rollout.Choice(f.detached)
		case "moves-per-host":
			spec.MovesPerHost = f.movesPerHost
		case "join":
			spec.Join = f.join
		}
	})
	for id, choice := range f.choices {
		if spec.Choices == nil {
			spec.Choices = map[string]rollout.Choice{}
		}
		spec.Choices[id] = rollout.Choice(choice)
	}
	spec.QuorumLabels = append(spec.QuorumLabels, f.labels...)
	return spec, server.BadInput(errors.Join(addLists(&spec.Quorum, "--quorum", f.quorum),
		addLists(&spec.Machines, "--machine", f.machines), f.keepSets(&spec, args)))
}

func (f *specFlags) keepSets(spec *rollout.Spec, args []string) error {
	if len(f.sets) == 0 {
		return nil
	}
	for _, name := range f.sets {
		if _, found := spec.Sets[name]; !found {
			return fmt.Errorf("--set: the document has no set %q", name)
		}
	}
	maps.DeleteFunc(spec.Sets, func(name string, _ []string) bool { return !slices.Contains(f.sets, name) })
	spec.Hosts = args[min(1, len(args)):]
	return nil
}

func addLists(lists *map[string][]string, flag string, values []string) error {
	for _, value := range values {
		name, hosts, found := strings.Cut(value, "=")
		if !found {
			return fmt.Errorf("%s: %q is not NAME=HOST,HOST", flag, value)
		}
		if *lists == nil {
			*lists = map[string][]string{}
		}
		(*lists)[name] = append((*lists)[name], strings.Split(hosts, ",")...)
	}
	return nil
}

func readRolloutFile(cmd *cobra.Command, path string) (spec rollout.Spec, _ error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return spec, err
	}
	defer file.Close()
	data, err := texts.ReadAll(path, file, maxRolloutFileBytes)
	if err != nil {
		return spec, err
	}
	root, err := yamlfile.Parse(path, data)
	if err != nil {
		return spec, err
	} else if root.IsZero() {
		return spec, fmt.Errorf("%s is empty", path)
	}
	if err := root.Load(&spec, yaml.WithKnownFields()); err != nil {
		return spec, fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "type rollout.Spec", "a rollout"))
	}
	return spec, nil
}
