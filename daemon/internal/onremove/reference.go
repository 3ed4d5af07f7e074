package onremove

import (
	"bytes"
	"cmp"
	"maps"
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
	variablePrefix = "ZARF_VAR_"
	constantPrefix = "ZARF_CONST_"
)

// kind is what sort of thing an action names.
type kind int

const (
	variable kind = iota
	constant
	// builtin is one of the values that come from the state of `zarf init`.
	builtin
)

// reference is one place where an action names something of its package's.
type reference struct {
	kind kind
	name string
	// env is the environment variable by which it does so. It is empty for a token or a template.
	env string
	// guarded is set if a value that was empty in the deploy will do, as it does for ${NAME:-none}.
	guarded bool
	// indirect is set if the command does not name it, but starts a program that may read it.
	indirect bool
}

var (
	// envName matches the name of such an environment variable, with what stands before and after it.
	envName = regexp.MustCompile(`(\$\{?|###)?\b((?:ZARF|TF_VAR)_\w+)(=|:?[-+]|:=)?`)
	// shellAssignment matches a variable that a script sets for its later commands.
	shellAssignment = regexp.MustCompile(`(?m)(?:^[ \t]*|\bexport[ \t]+)(\w+)=(?:"[^"\n]*"|'[^'\n]*'|\$\([^)\n]*\)|[^\s;&])*[ \t]*(?:$|;|&&)`)
	comment         = regexp.MustCompile(`(?m)^[ \t]*#[ \t].*`)
	token           = regexp.MustCompile(`###(ZARF_[A-Z0-9_]+)###`)
	templateName    = regexp.MustCompile(`\.(Variables|Constants)(?:\.|\s+")(\w+)`)
)

// referenceTo reads the name of an environment variable or of a token.
func referenceTo(name string) (reference, bool) {
	for prefix, kind := range map[string]kind{variablePrefix: variable, "TF_VAR_": variable, constantPrefix: constant} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			return reference{kind: kind, name: strings.ToUpper(rest)}, rest != ""
		}
	}
	name = strings.TrimPrefix(name, "ZARF_")
	return reference{kind: builtin, name: name}, scope.IsStateToken(name)
}

// referencesIn lists what an action names, by environment variable, token or template.
func referencesIn(a events.Action) []reference {
	refs := envReferences(a.Cmd)
	if a.Wait != nil {
		for _, ref := range envReferences(strings.Join(texts(a), "\n")) {
			refs = append(refs, reference{kind: ref.kind, name: ref.name}) // no shell reads it
		}
	}
	for _, text := range texts(a) {
		for _, match := range token.FindAllStringSubmatch(text, -1) {
			if ref, ok := referenceTo(match[1]); ok {
				refs = append(refs, ref)
			}
		}
		for _, match := range templateName.FindAllStringSubmatch(text, -1) {
			if a.Template {
				refs = append(refs, reference{kind: map[string]kind{"Variables": variable, "Constants": constant}[match[1]], name: match[2]})
			}
		}
	}
	return refs
}

// envReferences lists what a script reads from its environment. A bare name counts, as in printenv NAME.
func envReferences(script string) (refs []reference) {
	script = comment.ReplaceAllString(script, "")
	assignments := shellAssignment.FindAllStringSubmatchIndex(script, -1)
	for _, at := range envName.FindAllStringSubmatchIndex(script, -1) {
		match := envName.FindStringSubmatch(script[at[0]:at[1]])
		before, name, after := match[1], match[2], match[3]
		isWritten := before == "" && after == "="
		setEarlier := slices.ContainsFunc(assignments, func(a []int) bool { return a[1] <= at[0] && script[a[2]:a[3]] == name })
		if ref, ok := referenceTo(name); ok && before != "###" && !isWritten && !setEarlier {
			ref.env, ref.guarded = name, before == "${" && after != ""
			refs = append(refs, ref)
		}
	}
	return refs
}

// maxScript is the size of the largest file that is read as a script.
const maxScript = 1 << 20

// referencesInScripts lists what the scripts name that a command runs, given the working directory.
// It finds what [possibleReferences] cannot: a name that the package does not declare, that was empty, or that is Zarf's own.
func referencesInScripts(a events.Action, dir string) (refs []reference) {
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

// possibleReferences lists the variables and constants that a component's deploy may have had, less those that are named.
// No search can show that a program leaves one of them unread.
func possibleReferences(d events.Definition, inputs events.RemovalInputs, named []reference) (refs []reference) {
	variables, constants := inputs.Withheld, []string(nil)
	if !inputs.Complete {
		variables, constants = slices.Concat(variables, d.VariableNames()), slices.Sorted(maps.Keys(d.Constants()))
	}
	env := slices.Clone(inputs.Changed)
	for _, name := range variables {
		env = append(env, variablePrefix+name)
	}
	for _, name := range constants {
		env = append(env, constantPrefix+name)
	}
	for _, name := range env {
		ref, ok := referenceTo(name)
		if ok && !slices.ContainsFunc(named, func(other reference) bool { return other.kind == ref.kind && other.name == ref.name }) {
			ref.env, ref.guarded, ref.indirect = name, true, true
			refs = append(refs, ref)
		}
	}
	return refs
}

// lookup returns a variable's value in an environment, or "".
func lookup(env []string, name string) string {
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
	for _, ref := range slices.Concat(referencesIn(a), referencesInScripts(a, dir)) {
		if ref.env != "" && lookup(a.Env, ref.env) == "" && !slices.Contains(names, ref.env) {
			names = append(names, ref.env)
		}
	}
	return names
}
