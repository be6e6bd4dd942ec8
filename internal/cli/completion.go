package cli

import (
	"cmp"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var completionExamples = map[string]string{
	"bash":       "  source <(berth completion bash)",
	"zsh":        "  source <(berth completion zsh)",
	"fish":       "  berth completion fish | source",
	"powershell": "  berth completion powershell | Out-String | Invoke-Expression",
}

// addCompletion gives root its completion command, and has the shell offer file names only where one is wanted.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	walk(root, completePaths)
	completion, _, _ := root.Find([]string{"completion"}) // It was just added.
	completion.Example = completionExamples["bash"]
	for _, shell := range completion.Commands() {
		shell.Example = completionExamples[shell.Name()]
	}
}

// fileArgument matches a usage line in which FILE is an argument, and not a flag's value.
var fileArgument = regexp.MustCompile(`^\S+ (\[\S+\] )?\[?FILE`)

// settingValues says what the flags of settings take. Their help comes from a struct tag,
// which cannot hold back quotes.
var settingValues = map[string]string{"inventory": "file", "kubeconfig": "file", "data-dir": "directory"}

// completePaths goes by the help: the usage line, and the word in back quotes in a flag's text.
func completePaths(cmd *cobra.Command) {
	if fileArgument.MatchString(cmd.Use) {
		cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch value, _ := pflag.UnquoteUsage(flag); cmp.Or(settingValues[flag.Name], value) {
		case "file":
			completeFlag(cmd, flag.Name, cobra.ShellCompDirectiveDefault)
		case "directory":
			completeFlag(cmd, flag.Name, cobra.ShellCompDirectiveFilterDirs)
		}
	})
}

// completeValues has the shell complete a flag with these values.
func completeValues(cmd *cobra.Command, flag string, values ...string) {
	completeFlag(cmd, flag, cobra.ShellCompDirectiveNoFileComp, values...)
}

func completeFlag(cmd *cobra.Command, flag string, directive cobra.ShellCompDirective, values ...string) {
	// It fails only for a flag that is not defined, or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, directive))
}

// completeFirstArgument has the shell complete the first argument with these values.
func completeFirstArgument(cmd *cobra.Command, values ...string) {
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return values, cobra.ShellCompDirectiveNoFileComp
	}
}
