// Package reference finds where an action names a variable, a constant or a part of Zarf's state.
package reference

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// These start the names of variables and constants in a command's environment.
const (
	VariablePrefix = "ZARF_VAR_"
	ConstantPrefix = "ZARF_CONST_"
)

// Kind is what sort of thing an action names.
type Kind int

// The kinds.
const (
	Variable Kind = iota
	Constant
	// Builtin is one of the values that come from the state of `zarf init`.
	Builtin
)

// Reference is one place where an action names something of its package's.
type Reference struct {
	Kind Kind
	Name string
	// Env is the environment variable by which it does so. It is empty for a token or a template.
	Env string
	// Guarded is set if a value that was empty in the deploy will do, as it does for ${NAME:-none}, or in a script that tests [ -n "$NAME" ].
	Guarded bool
	// Bare is set if no $ stands before the name, as in printenv NAME, or in a message.
	Bare bool
	// Indirect is set if the command does not name it, but starts a program that may read it.
	Indirect bool
}

// Token matches one of Zarf's tokens, and its name.
var Token = regexp.MustCompile(`###(ZARF_[A-Z0-9_]+)###`)

var (
	// envName matches the name of such an environment variable, with what stands before and after it.
	envName = regexp.MustCompile(`(\$\{?|###)?\b((?:ZARF|TF_VAR)_\w+)(=|:?[-+]|:=)?`)
	// shellAssignment matches a variable that a script sets for its later commands.
	shellAssignment = regexp.MustCompile(`(?m)(?:^[ \t]*|\bexport[ \t]+)(\w+)=(?:"[^"\n]*"|'[^'\n]*'|\$\([^)\n]*\)|[^\s;&])*[ \t]*(?:$|;|&&)`)
	comment         = regexp.MustCompile(`(?m)^[ \t]*#[ \t].*`)
	// emptinessTest matches a shell's test of whether a variable is empty.
	emptinessTest = regexp.MustCompile(`(?:\[|\btest) +(?:! +)?-[nz] +"?\$\{?(\w+)`)
	templateName  = regexp.MustCompile(`\.(Variables|Constants)(?:\.|\s+")(\w+)`)
)

// Parse reads the name of an environment variable or of a token.
func Parse(name string) (Reference, bool) {
	for prefix, kind := range map[string]Kind{VariablePrefix: Variable, "TF_VAR_": Variable, ConstantPrefix: Constant} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			return Reference{Kind: kind, Name: strings.ToUpper(rest)}, rest != ""
		}
	}
	name = strings.TrimPrefix(name, "ZARF_")
	return Reference{Kind: Builtin, Name: name}, scope.IsStateToken(name)
}

// In lists what an action names, by environment variable, token or template.
func In(a events.Action) []Reference {
	refs := envReferences(a.Cmd)
	if a.Wait != nil {
		for _, ref := range envReferences(strings.Join(Texts(a), "\n")) {
			refs = append(refs, Reference{Kind: ref.Kind, Name: ref.Name}) // no shell reads it
		}
	}
	for _, text := range Texts(a) {
		for _, match := range Token.FindAllStringSubmatch(text, -1) {
			if ref, ok := Parse(match[1]); ok {
				refs = append(refs, ref)
			}
		}
		for _, match := range templateName.FindAllStringSubmatch(text, -1) {
			if a.Template {
				refs = append(refs, Reference{Kind: map[string]Kind{"Variables": Variable, "Constants": Constant}[match[1]], Name: match[2]})
			}
		}
	}
	return refs
}

// envReferences lists what a script reads from its environment. A bare name counts, as in printenv NAME.
func envReferences(script string) (refs []Reference) {
	script = comment.ReplaceAllString(script, "")
	// assigned holds where the first assignment to each name ends.
	assigned := map[string]int{}
	for _, at := range slices.Backward(shellAssignment.FindAllStringSubmatchIndex(script, -1)) {
		assigned[script[at[2]:at[3]]] = at[1]
	}
	tested := map[string]bool{}
	for _, match := range emptinessTest.FindAllStringSubmatch(script, -1) {
		tested[match[1]] = true
	}
	for _, at := range envName.FindAllStringSubmatchIndex(script, -1) {
		match := envName.FindStringSubmatch(script[at[0]:at[1]])
		before, name, after := match[1], match[2], match[3]
		isWritten := before == "" && after == "="
		setEarlier := assigned[name] > 0 && assigned[name] <= at[0]
		if ref, ok := Parse(name); ok && before != "###" && !isWritten && !setEarlier {
			ref.Env, ref.Bare = name, before == ""
			ref.Guarded = before == "${" && after != "" || tested[name]
			refs = append(refs, ref)
		}
	}
	return refs
}

// maxScript is the size of the largest file that is read as a script.
const maxScript = 1 << 20

// InScripts lists what the scripts name that a command runs, given the working directory.
// It finds also a name that the package does not declare, that was empty, or that is Zarf's own.
func InScripts(a events.Action, dir string) (refs []Reference) {
	if a.Dir != nil {
		dir = filepath.Join(cmp.Or(dir, "."), *a.Dir)
	}
	for word := range strings.FieldsFuncSeq(a.Cmd, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"`", r) }) {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		if info, err := os.Stat(word); err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
			continue
		}
		text, _ := os.ReadFile(word) // a script that cannot be read cannot run
		if filepath.Ext(word) == ".sh" || bytes.HasPrefix(text, []byte("#!")) {
			refs = append(refs, envReferences(string(text))...)
		}
	}
	return refs
}

// Lookup returns a variable's value in an environment, or "".
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// EnvNames lists those environment variables of the package's that a command
// or its scripts name and that its action does not set, given the working directory.
func EnvNames(a events.Action, dir string) (names []string) {
	for _, ref := range slices.Concat(In(a), InScripts(a, dir)) {
		if ref.Env != "" && Lookup(a.Env, ref.Env) == "" && !slices.Contains(names, ref.Env) {
			names = append(names, ref.Env)
		}
	}
	return names
}

// Texts lists those fields of an action that decide what it does.
func Texts(a events.Action) (all []string) {
	Rewrite(a, func(text string) string {
		all = append(all, text)
		return text
	})
	return all
}

// Rewrite returns an action with each of its [Texts] changed.
func Rewrite(a events.Action, change func(string) string) (changed events.Action) {
	// An action always encodes, and its strings stay strings.
	document, _ := json.Marshal(a)
	_ = json.Unmarshal(events.Rewrite(document, func(path []string, text string) string {
		if path[0] == "description" {
			return text
		}
		return change(text)
	}), &changed)
	return changed
}

// Unset lists the variables and constants that a command expands without a guard, and that an environment lacks. Each comes once.
func Unset(a events.Action, env []string) (unset []Reference) {
	refs := slices.DeleteFunc(envReferences(a.Cmd), func(ref Reference) bool { return ref.Kind == Builtin || ref.Guarded || ref.Bare })
	if len(refs) == 0 {
		return nil
	}
	passed := map[string]bool{}
	for _, entry := range slices.Concat(env, a.Env) {
		if name, _, isSet := strings.Cut(entry, "="); isSet {
			passed[name] = true
		}
	}
	for _, ref := range refs {
		if !passed[ref.Env] {
			passed[ref.Env] = true
			unset = append(unset, ref)
		}
	}
	return unset
}
