package source

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"

	command "github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/scope"
)

var (
	// These match a token or an environment variable, and its name unless that is computed.
	variableReferences = []*regexp.Regexp{regexp.MustCompile(`ZARF_VAR_(\w*)`), regexp.MustCompile(`TF_VAR_(\w*)`)}
	// These match a root of a template's data, and the keys that follow it.
	templateVariable = regexp.MustCompile(`[."]Variables\b(?:\.(\w+))?`)
	templateValue    = regexp.MustCompile(`[."]Values\b((?:\.\w+)*)`)
)

// variableUses are the variables that a package refers to.
type variableUses struct {
	names map[string]bool
	// computed is set if some text builds a variable's name, or takes all variables.
	computed bool
}

// mayTakeOthers reports whether a deploy may take variables that the package never names.
func (u variableUses) mayTakeOthers(selected []component) bool {
	return u.computed || slices.ContainsFunc(selected, component.runsOtherPrograms)
}

// knownVariables returns those that a package declares, or that its deploy may refer to.
func (r *reader) knownVariables(d *definition, selected []component, s *scope.Scope) variableUses {
	uses := findVariableUses(d.Components, r.allText(d.allActions(), selected, s))
	for _, v := range d.Variables {
		uses.names[v.Name] = true
	}
	return uses
}

func findVariableUses(components []component, texts []input) variableUses {
	uses := variableUses{names: map[string]bool{}}
	for _, c := range components {
		for _, ch := range c.Charts {
			for _, v := range ch.Variables {
				uses.names[v.Name] = true
			}
		}
	}
	for _, in := range texts {
		patterns := variableReferences
		if in.template {
			patterns = append(slices.Clip(patterns), templateVariable)
		}
		for _, pattern := range patterns {
			for _, match := range pattern.FindAllSubmatch(in.text, -1) {
				name := strings.ToUpper(string(match[1]))
				uses.names[name] = true
				uses.computed = uses.computed || name == "" || strings.HasSuffix(name, "_")
			}
		}
	}
	return uses
}

// findValueUses lists the paths of the package values that mappings and templates take.
func findValueUses(components []component, texts []input) []string {
	var paths []string
	for _, c := range components {
		for _, ch := range c.Charts {
			for _, v := range ch.Values {
				paths = append(paths, v.SourcePath)
			}
		}
	}
	for _, in := range texts {
		if !in.template {
			continue
		}
		for _, match := range templateValue.FindAllSubmatch(in.text, -1) {
			paths = append(paths, string(match[1]))
		}
	}
	return paths
}

// noteChart adds the files of a chart and its subcharts to what has been read.
func (r *reader) noteChart(c *helmchart.Chart) {
	for _, f := range c.Raw {
		r.read = append(r.read, input{text: f.Data})
	}
	for _, sub := range c.Dependencies() {
		r.noteChart(sub)
	}
}

// allText returns all text in which the deploy could come across a variable or a
// value, with some actions. It leaves out what cannot be read.
func (r *reader) allText(actions []action, selected []component, s *scope.Scope) []input {
	texts := slices.Clone(r.read)
	addJSON := func(value any, template bool) {
		text, _ := json.Marshal(value)
		texts = append(texts, input{text: text, template: template})
	}
	addFile := func(path string) {
		text, _ := readText(path, position{})
		texts = append(texts, input{text: text})
	}

	// Tokens are replaced again in what Helm renders, so one value can bring in another.
	addJSON(scope.Scope{Variables: s.Variables, Constants: s.Constants, Values: s.Values}, false)
	for _, v := range s.Variables {
		if v.File {
			addFile(v.Value)
		}
	}
	for _, a := range actions {
		addJSON(a, a.Template)
	}
	for _, c := range selected {
		for _, path := range c.possibleScripts() {
			addFile(path)
		}
	}
	for _, p := range r.placements {
		_ = walkFiles(p.from, func(_ string, file *os.File, _ fs.FileInfo) error {
			text, err := io.ReadAll(io.LimitReader(file, maxFileSize))
			texts = append(texts, input{text: text, template: p.Template})
			return err
		})
	}
	return texts
}

func (d *definition) allActions() (all []action) {
	for _, c := range d.Components {
		all = append(all, c.Actions.all()...)
	}
	return all
}

// possibleScripts lists each word of the component's onDeploy commands as a path.
func (c component) possibleScripts() []string {
	var paths []string
	set := c.Actions.OnDeploy
	for _, a := range set.all() {
		for word := range strings.FieldsFuncSeq(a.Cmd, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"`", r) }) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(".", set.dirOf(a), word)
			}
			paths = append(paths, word)
		}
	}
	return paths
}

// runsOtherPrograms reports whether a deploy of c may start a program that
// reads variables which the package never names, as Terraform does.
func (c component) runsOtherPrograms() bool {
	return slices.ContainsFunc(c.Actions.OnDeploy.all(), func(a action) bool { return command.RunsOtherPrograms(a.Cmd) })
}
