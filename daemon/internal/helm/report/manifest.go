package report

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
)

// Manifest returns a revision as Helm's dry run prints it. It holds secrets unless hideSecrets is set.
func Manifest(next *history.Revision, redactor *redact.Redactor, hideSecrets bool) string {
	var out strings.Builder
	section := func(documents string) {
		for _, text := range manifest.Split(documents) {
			if hideSecrets {
				text = withoutSecrets(text, redactor)
			}
			fmt.Fprintf(&out, "---\n%s\n", text)
		}
	}
	out.WriteString("HOOKS:\n")
	for _, each := range next.Hooks {
		section(manifest.SourceComment + each.Path + "\n" + each.Manifest)
	}
	out.WriteString("MANIFEST:\n")
	section(next.Manifest)
	return out.String()
}

// withoutSecrets leaves a Secret out, and masks in another YAML document what a diff would.
// A document with such a field is written anew, as YAML has too many ways to spell one.
func withoutSecrets(text string, redactor *redact.Redactor) string {
	documents := manifest.Parse("a manifest", text).Documents()
	var objects []object.Fields
	var anyMasked bool
	for _, d := range documents {
		if d.GetAPIVersion() == "v1" && d.GetKind() == "Secret" {
			return manifest.SourceComment + d.Source + "\n# HIDDEN: The Secret output has been suppressed"
		}
		fields, masked := compare.Masker{Redactor: redactor}.Object(d.Unstructured)
		objects = append(objects, fields)
		anyMasked = anyMasked || masked
	}
	if !anyMasked {
		return redactor.Secrets(text) // for its comments
	}
	texts := make([]string, len(objects))
	for i, fields := range objects {
		written, _ := yaml.Marshal(fields) // it was decoded from YAML
		texts[i] = manifest.SourceComment + documents[i].Source + "\n" + strings.TrimSuffix(string(written), "\n")
	}
	return strings.Join(texts, "\n---\n")
}
