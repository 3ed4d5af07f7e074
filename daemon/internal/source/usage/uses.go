package usage

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
)

// Package is a package whose selected components have been read.
type Package struct {
	Definition *zarfyaml.Definition
	Selected   []zarfyaml.Component
	Content    *content.Inventory
	// Scope is what its deploy starts with.
	Scope *scope.Scope
	// Awaited names the variables that a bundle's earlier packages have yet to export.
	Awaited []string
}

// Variables returns those that the package declares, or that its deploy may refer to.
func (p Package) Variables() Variables {
	uses := findVariables(p.Definition.Components, p.Selected, p.allText(p.Definition.AllActions()))
	for _, v := range p.Definition.Variables {
		uses.Names[v.Name] = true
	}
	return uses
}

// Variables are those that a package refers to.
type Variables struct {
	Names map[string]bool
	// Incomplete is set if the deploy may take others too: some text builds a variable's name
	// or takes all variables, or a command starts a program that reads its environment.
	Incomplete bool
}

// allText returns all text in which the deploy could come across a variable or a
// value, with some actions. It leaves out what cannot be read.
func (p Package) allText(actions []zarfyaml.Action) []content.Text {
	texts := slices.Clone(p.Content.Texts)
	addJSON := func(value any, template bool) {
		data, _ := json.Marshal(value)
		texts = append(texts, content.Text{Data: data, Template: template})
	}
	addFile := func(path string) {
		data, _ := localfile.ReadText(path, diag.Position{})
		texts = append(texts, content.Text{Data: data})
	}

	// Tokens are replaced again in what Helm renders, so one value can bring in another.
	addJSON(scope.Scope{Variables: p.Scope.Variables, Constants: p.Scope.Constants, Values: p.Scope.Values}, false)
	for _, v := range p.Scope.Variables {
		if v.File {
			addFile(v.Value)
		}
	}
	for _, a := range actions {
		addJSON(a, a.Template)
	}
	for _, c := range p.Selected {
		for _, path := range possibleScripts(c) {
			addFile(path)
		}
	}
	return append(texts, p.Content.HostTexts()...)
}

var (
	// These match a token or an environment variable, and its name unless that is computed.
	variableReferences = []*regexp.Regexp{regexp.MustCompile(`ZARF_VAR_(\w*)`), regexp.MustCompile(`TF_VAR_(\w*)`)}
	// These match a root of a template's data, and the keys that follow it.
	templateVariable = regexp.MustCompile(`[."]Variables\b(?:\.(\w+))?`)
	templateValue    = regexp.MustCompile(`[."]Values\b((?:\.\w+)*)`)
)

// findVariables returns those that some texts and the charts of some components name.
func findVariables(components, selected []zarfyaml.Component, texts []content.Text) Variables {
	uses := Variables{Names: map[string]bool{}, Incomplete: slices.ContainsFunc(selected, runsOtherPrograms)}
	for _, c := range components {
		for _, ch := range c.Charts {
			for _, v := range ch.Variables {
				uses.Names[v.Name] = true
			}
		}
	}
	for _, in := range texts {
		patterns := variableReferences
		if in.Template {
			patterns = append(slices.Clip(patterns), templateVariable)
		}
		for _, pattern := range patterns {
			for _, match := range pattern.FindAllSubmatch(in.Data, -1) {
				name := strings.ToUpper(string(match[1]))
				uses.Names[name] = true
				uses.Incomplete = uses.Incomplete || name == "" || strings.HasSuffix(name, "_")
			}
		}
	}
	return uses
}

// findValueUses lists the paths of the package values that mappings and templates take.
func findValueUses(components []zarfyaml.Component, texts []content.Text) []string {
	var paths []string
	for _, c := range components {
		for _, ch := range c.Charts {
			for _, v := range ch.Values {
				paths = append(paths, v.SourcePath)
			}
		}
	}
	for _, in := range texts {
		if !in.Template {
			continue
		}
		for _, match := range templateValue.FindAllSubmatch(in.Data, -1) {
			paths = append(paths, string(match[1]))
		}
	}
	return paths
}

// possibleScripts lists each word of the component's onDeploy commands as a path.
func possibleScripts(c zarfyaml.Component) []string {
	var paths []string
	set := c.Actions.OnDeploy
	for _, a := range set.All() {
		for word := range strings.FieldsFuncSeq(a.Cmd, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"`", r) }) {
			if !filepath.IsAbs(word) {
				word = filepath.Join(".", set.DirOf(a), word)
			}
			paths = append(paths, word)
		}
	}
	return paths
}

// runsOtherPrograms reports whether a deploy of c may start a program that
// reads variables which the package never names, as Terraform does.
func runsOtherPrograms(c zarfyaml.Component) bool {
	return slices.ContainsFunc(c.Actions.OnDeploy.All(), func(a zarfyaml.Action) bool { return action.RunsOtherPrograms(a.Cmd) })
}
