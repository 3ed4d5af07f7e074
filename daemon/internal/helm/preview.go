package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

const previewTimeout = time.Minute

// Preview is what applying a chart would come to, as the cluster stands.
type Preview struct {
	Unchanged bool
	// Manifest holds its hooks and objects, and is empty if only its turn will tell. It holds secrets.
	Manifest string
	Data     DataReport
}

// Preview tries a chart out, changes nothing, and returns the error with which its apply would fail.
// A fault that the steps before it may cure is only a warning. The charts of a deploy are previewed in their order.
func (c *Client) Preview(ctx context.Context, t Try, source spec.Chart, pending Pending, how spec.DryRun) (Preview, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, errTimeout)
	defer cancel()
	t.noLookups = how.Client
	r, err := c.renderAhead(ctx, t.unrecorded(), source, pending)
	var preview Preview
	if r != nil {
		preview.Manifest = r.describe(how.HideSecrets)
		err = r.tryOut(how)
		preview.Unchanged = errors.Is(err, errUnchanged)
		if err == nil || preview.Unchanged {
			preview.Data, err = r.previewData()
		}
	}
	switch {
	case err == nil:
		return preview, nil
	case pending.Commands && r != nil:
		t.Warn(fmt.Sprintf("release %s would fail, unless a command before it cures this: %v", source.Release, err))
		return preview, nil
	}
	return preview, errors.New(c.Redactor.Message(err.Error()))
}

// unrecorded returns a try that only looks.
func (t Try) unrecorded() Try {
	t.Record, t.SaveOriginals = func(...events.Payload) error { return nil }, func([]Original) error { return nil }
	t.Waiting = func(string) {}
	return t
}

// tryOut goes as far in making the revision as it can without changing anything.
func (r *revision) tryOut(how spec.DryRun) error {
	if err := r.available(r.Step.Release, r.history); err != nil {
		return err
	}
	crds, err := r.crdsToWrite()
	if err != nil {
		return err
	}
	r.changed = len(crds) > 0
	for _, t := range crds {
		r.foresee(t)
	}
	manifest, _ := parse(r.next.Manifest) // the render has read it
	// The server cannot judge an object whose CRD it has yet to be given.
	known := slices.DeleteFunc(slices.Clone(manifest), func(d document) bool { return r.foreseen[d.GroupVersionKind().GroupKind()] })
	r.changed = r.changed || len(known) < len(manifest)
	if err := r.prepare(known); err != nil {
		return err
	}
	for _, t := range r.targets {
		r.foresee(t)
	}
	if how.Client {
		return nil
	}

	writer := r.newWriter()
	writer.dryRun = []string{metav1.DryRunAll}
	err = firstOf(each(r.targets, func(t *target) error {
		_, err := writer.write(t)
		// The other refusals may be for want of a namespace or an account that would be there by then, or of the right to write.
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || mayPass(err) {
			return nil
		}
		return fmt.Errorf("apply %s: %w", t.Object, err)
	}))
	before, _ := r.installation.hookEvents(r.next.Info.Status)
	if err != nil && len(r.dueHooks(r.next, before)) > 0 {
		r.Warn(fmt.Sprintf("release %s would fail, unless one of its hooks cures this: %v", r.Step.Release, err))
		return nil
	}
	return err
}

// previewData says what becomes of the stored data that a revision which has been tried out is done with.
func (r *revision) previewData() (DataReport, error) {
	// The objects of a kind that is yet to be served were not tried out.
	r.listCurrent(documents(r.next))
	l, err := r.findLeftovers()
	objects := r.surplus
	for _, f := range slices.Concat(l.holding, l.toDelete) {
		objects = append(objects, f.judged())
	}
	return newDataReport(objects...), err
}

// foresee notes the kind of a CRD that the deploy would make or change, and shows it to the renders that follow.
func (r *revision) foresee(t *target) {
	if !isCRD(t.Object) || t.Seen != nil && sameDefinition(t.want, t.Seen) {
		return
	}
	if r.foreseen == nil {
		r.foreseen = map[schema.GroupKind]bool{}
	}
	kind := definedKind(t.want)
	r.foreseen[kind] = true
	versions, _ := child(t.want.Object, "spec")["versions"].([]any)
	for _, entry := range versions {
		if version, _ := entry.(fields); version["served"] == true {
			api := fmt.Sprintf("%s/%s", kind.Group, version["name"])
			r.addCapabilities(api, api+"/"+kind.Kind)
		}
	}
}

// describe returns the revision as Helm's dry run prints it.
func (r *revision) describe(hideSecrets bool) string {
	r.learn(documents(r.next))
	r.showNotes(r.next)
	var out strings.Builder
	section := func(manifest string) {
		for _, text := range split(manifest) {
			if hideSecrets {
				text = r.withoutSecrets(text)
			}
			fmt.Fprintf(&out, "---\n%s\n", text)
		}
	}
	out.WriteString("HOOKS:\n")
	for _, hook := range r.next.Hooks {
		section(sourceComment + hook.Path + "\n" + hook.Manifest)
	}
	out.WriteString("MANIFEST:\n")
	section(r.next.Manifest)
	return out.String()
}

// withoutSecrets leaves a Secret out, and masks in another YAML document what a diff would.
// A document with such a field is written anew, as YAML has too many ways to spell one.
func (r *revision) withoutSecrets(text string) string {
	documents, _ := parse(text)
	var objects []fields
	var anyMasked bool
	for _, d := range documents {
		if d.GetAPIVersion() == "v1" && d.GetKind() == "Secret" {
			return sourceComment + d.source + "\n# HIDDEN: The Secret output has been suppressed"
		}
		object, masked := compare.Masker{Redactor: r.Redactor}.Object(d.Unstructured)
		objects, anyMasked = append(objects, object), anyMasked || masked
	}
	if !anyMasked {
		return r.Redactor.Secrets(text) // for its comments
	}
	texts := make([]string, len(objects))
	for i, object := range objects {
		written, _ := yaml.Marshal(object) // it was decoded from YAML
		texts[i] = sourceComment + documents[i].source + "\n" + strings.TrimSuffix(string(written), "\n")
	}
	return strings.Join(texts, "\n---\n")
}
