package tree

import "github.com/spf13/cobra"

// addBuiltins adds the commands that cobra implements, help and completion, and describes them as the others are.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			describeHelp(command)
		case "completion":
			describeCompletion(command)
		}
	}
}

func describeHelp(command *cobra.Command) {
	command.Use = "help [COMMAND]"
	command.Short = "Show the help of a command, or list the global flags"
	command.Long = `Show a command's examples and flags, as its --help does. "decklog help flags" lists the flags that every command takes.`
	command.Example = "decklog help install\ndecklog help ledger verify\ndecklog help flags"
}

// shells holds the help of the subcommands of completion.
var shells = map[string]struct{ long, example string }{
	"bash": {
		long: "Print the completion script for bash. The script needs the package bash-completion.",
		example: `# Complete in this shell; add the line to ~/.bashrc to keep it
source <(decklog completion bash)`,
	},
	"zsh": {
		long: `Print the completion script for zsh. Completion must have been turned on, with "autoload -U compinit; compinit".`,
		example: `# Complete in this shell; add the line to ~/.zshrc to keep it
source <(decklog completion zsh)`,
	},
	"fish": {
		long: "Print the completion script for fish.",
		example: `# Complete in every new shell
decklog completion fish > ~/.config/fish/completions/decklog.fish`,
	},
	"powershell": {
		long: "Print the completion script for PowerShell.",
		example: `# Complete in this shell; add the line to your profile to keep it
decklog completion powershell | Out-String | Invoke-Expression`,
	},
}

func describeCompletion(command *cobra.Command) {
	command.Short = "Print a script that completes decklog's commands in a shell"
	command.Long = `Print a script that makes the Tab key complete decklog's commands and flags. It also completes the
names of packages and components from the ledger, and contexts from your kubeconfig.`
	command.Example = shells["bash"].example
	for _, shell := range command.Commands() {
		shell.Short = "Print the completion script for " + shell.Name()
		shell.Long = shells[shell.Name()].long
		shell.Example = shells[shell.Name()].example
	}
}
