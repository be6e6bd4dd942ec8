package cli

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func eachCommand(t *testing.T, check func(*testing.T, *cobra.Command)) {
	walk(newRoot(Build{}, nil), func(cmd *cobra.Command) {
		t.Run(cmd.CommandPath(), func(t *testing.T) { check(t, cmd) })
	})
}

func printed(t *testing.T, args ...string) string {
	var out, log bytes.Buffer
	require.Zero(t, Run(t.Context(), Build{}, args, nil, &out, &log), log.String())
	return out.String()
}

func words(cmd *cobra.Command, more ...string) []string {
	return append(strings.Fields(cmd.CommandPath())[1:], more...)
}

// exampleCall finds the arguments of each berth in a shell line.
var exampleCall = regexp.MustCompile(`(?m)(?:^ +|\| |\()berth ([^|>#)\n]*)`)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(t, func(t *testing.T, cmd *cobra.Command) {
		assert.Regexp(t, `(?s)\nExamples:\n.*`+cmd.CommandPath(), printed(t, words(cmd, "--help")...))
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for _, call := range exampleCall.FindAllStringSubmatch(strings.ReplaceAll(cmd.Example, "\\\n", ""), -1) {
			called, args, err := newRoot(Build{}, nil).Find(strings.Fields(call[1]))
			require.NoError(t, err, call[0])
			require.NoError(t, called.ParseFlags(args), call[0])
			assert.NoError(t, called.ValidateArgs(called.Flags().Args()), call[0])
			assert.NoError(t, called.ValidateRequiredFlags(), call[0])
			assert.NoError(t, called.ValidateFlagGroups(), call[0])
		}
	})
}

func TestEveryCommandThatPrintsResultsTakesJSON(t *testing.T) {
	// These print nothing, or a file in a format of its own.
	exempt := regexp.MustCompile(`^berth (serve|snapshot|store (export|import)|generate (trace|cloud)|completion \w+)$`)
	eachCommand(t, func(t *testing.T, cmd *cobra.Command) {
		onlyAGroup := cmd.HasSubCommands() && !cmd.HasFlags()
		if !onlyAGroup && !exempt.MatchString(cmd.CommandPath()) {
			require.NoError(t, cmd.ParseFlags([]string{"-o", "json"}))
			assert.Equal(t, "table json :4", completions(t, words(cmd, "-o", "")...))
		}
	})
}

// completions gives what a shell is told: the values, then :0 for files, :16 for directories or :4 for neither.
func completions(t *testing.T, args ...string) string {
	return strings.Join(strings.Fields(printed(t, append([]string{cobra.ShellCompNoDescRequestCmd}, args...)...)), " ")
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"cl":                            "claims :4",
		"claims ":                       "delete list :4",
		"claims list --ho":              "--host :4",
		"claims list --host ":           ":4",
		"claims delete ":                ":4",
		"serve --config ":               ":0",
		"serve --inventory ":            ":0",
		"serve --kubeconfig ":           ":0",
		"serve --data-dir ":             ":16",
		"serve --listen ":               ":4",
		"check-config ":                 ":0",
		"snapshot ":                     ":0",
		"store import ":                 ":0",
		"rollout plan ":                 "add maintain drain restore :4",
		"rollout start add ":            ":4",
		"rollout start -f ":             ":0",
		"rollout start --sole-copy ":    "stop migrate shutdown accept-outage :4",
		"rollout start --unmovable ":    "stop force shutdown accept-outage :4",
		"attachments attach --mode ":    "rw ro :4",
		"attachments list --state ":     "queued running succeeded failed :4",
		"schedule --request r --config": "--config :4",
	} {
		assert.Equal(t, want, completions(t, strings.Split(line, " ")...), line)
	}
	for shell := range completionExamples {
		assert.Contains(t, printed(t, "completion", shell), cobra.ShellCompRequestCmd, shell)
	}
}

func TestEveryFlagThatSpeaksOfAFileCompletesOne(t *testing.T) {
	aFile := regexp.MustCompile(`(?i)\bfile\b`)
	eachCommand(t, func(t *testing.T, cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.NoOptDefVal == "" && aFile.MatchString(flag.Name+" "+flag.Usage) {
				assert.Equal(t, ":0", completions(t, words(cmd, "--"+flag.Name, "")...), flag.Name)
			}
		})
	})
}
