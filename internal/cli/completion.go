package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// Each script calls the command back with the line so far in COMP_LINE, so it
// never goes out of date. Where the command offers nothing, the shell offers files.
var completionScripts = map[string]string{
	"bash": "complete -o default -C NAME NAME\n",
	"zsh": `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
_NAME() {
  local -a offers
  offers=(${(f)"$(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" NAME)"})
  compset -P '--*='
  compadd -a offers || _files
}
compdef _NAME NAME
`,
	"fish": `function __NAME_offers
    set -l line (commandline -cp)
    set -l flag (string match -r -- '^--[^=]+=' (commandline -ct))
    set -l offers (env COMP_LINE="$line" NAME)
    if set -q offers[1]
        printf '%s\n' "$flag"$offers
    else
        __fish_complete_path (commandline -ct)
    end
end
complete -c NAME -f -a '(__NAME_offers)'
`,
}

// A completionFlag prints a shell's script and exits. It is not a subcommand,
// because the trainer would take one for a path.
type completionFlag string

// BeforeReset runs before kong asks for a subcommand or for required flags.
func (completionFlag) BeforeReset(app *kong.Kong, ctx *kong.Context, trace *kong.Path) error {
	shell := fmt.Sprint(ctx.FlagValue(trace.Flag))
	script, known := completionScripts[shell]
	if !known {
		return fmt.Errorf("--completion: %q is not bash, zsh or fish", shell)
	}
	if _, err := fmt.Fprint(app.Stdout, strings.ReplaceAll(script, "NAME", app.Model.Name)); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}
