package diffview

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
)

// public returns a diff that is fit for readers who may know no secret. Masking looks for secrets, and can
// miss one. This works the other way round: it keeps names, paths and the values that are known to be
// harmless, and leaves out all other text that a chart, a command or a server has supplied.
func public(d view.Diff) view.Diff {
	d.Commands = mapped(d.Commands, func(c diff.Command) diff.Command { return diff.Command{Step: c.Step, Title: withheld} })
	d.Releases = mapped(d.Releases, func(r diff.Release) diff.Release {
		r.Unknown, _, _ = strings.Cut(r.Unknown, ": ") // a cause follows the colon
		r.Warnings, r.Values = mapped(r.Warnings, publicWarning), mapped(r.Values, publicField)
		r.Objects, r.ChangedHooks = mapped(r.Objects, publicObject), mapped(r.ChangedHooks, publicObject)
		r.Hooks = mapped(r.Hooks, func(h diff.Hook) diff.Hook {
			h.Warnings = mapped(h.Warnings, publicWarning)
			return h
		})
		return r
	})
	return d
}

func publicObject(o diff.Object) diff.Object {
	o.Warnings, o.Fields = mapped(o.Warnings, publicWarning), mapped(o.Fields, publicField)
	return o
}

// withheld stands for text that is left out.
const withheld = "(not shown)"

func mapped[T any](all []T, change func(T) T) []T {
	all = slices.Clone(all)
	for i := range all {
		all[i] = change(all[i])
	}
	return all
}

var (
	// ownWarning matches the warnings that consist of decklog's words and of names.
	ownWarning = regexp.MustCompile(`^(DATA LOSS: |IMMUTABLE: |the cluster does not serve |Helm no longer has |release \S+ keeps the values |the (deploy|prune) would fail: )`)
	// warningHead matches decklog's words at the start of a warning that goes on to quote somebody else's.
	warningHead = regexp.MustCompile(`^the (server refuses it|deploy would be refused)`)
)

func publicWarning(text string) string {
	if ownWarning.MatchString(text) {
		return text
	}
	if head := warningHead.FindString(text); head != "" {
		return head + "; `decklog diff` says why"
	}
	return "a warning that may quote a value; `decklog diff` shows it"
}

// publicField returns a field with its harmless values. One that has none keeps only its path.
func publicField(f diff.Field) diff.Field {
	path := fieldNames(f.Path)
	before, showsBefore := publicJSON(path, f.Before)
	after, showsAfter := publicJSON(path, f.After)
	if !showsBefore && !showsAfter || bytes.Equal(before, after) {
		before, after = nil, nil
	}
	f.Before, f.After = before, after
	return f
}

// pathStep matches one step of a path: a quoted name, an item of a list, or a plain name.
var pathStep = regexp.MustCompile(`\[("(?:[^"\\]|\\.)*")\]|\[[^\]]*\]|([\w-]+)`)

// fieldNames returns the names along a path, without the items of lists.
func fieldNames(path string) (names []string) {
	for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
		if quoted, err := strconv.Unquote(step[1]); err == nil {
			names = append(names, quoted)
		} else if step[2] != "" {
			names = append(names, step[2])
		}
	}
	return names
}

// publicJSON withholds what is not harmless in the value at a path, and reports whether anything is left.
func publicJSON(path []string, raw json.RawMessage) (_ json.RawMessage, showsAny bool) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	keep := func(path []string, raw json.RawMessage) json.RawMessage {
		kept, shows := publicJSON(path, raw)
		showsAny = showsAny || shows
		return kept
	}
	switch {
	case raw == nil:
		return nil, false
	case json.Unmarshal(raw, &object) == nil:
		for name, value := range object {
			object[name] = keep(append(slices.Clip(path), name), value)
		}
		raw, _ = json.Marshal(object) // its parts are JSON
	case json.Unmarshal(raw, &list) == nil:
		raw, _ = json.Marshal(mapped(list, func(item json.RawMessage) json.RawMessage { return keep(path, item) }))
	case isHarmless(path, string(raw)):
		showsAny = true
	default:
		raw = json.RawMessage(strconv.Quote(withheld))
	}
	return raw, showsAny
}
