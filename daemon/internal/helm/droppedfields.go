package helm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/events"
)

// schemaPoll is how often a write is tried again while the server may have yet to take up a CRD's new schema.
const schemaPoll = 250 * time.Millisecond

// unknownField matches the server's refusals of a field that a schema lacks, for which it has no reason code.
var unknownField = regexp.MustCompile(`strict decoding error: unknown field|field not declared in schema`)

func isUnknownField(err error) bool { return err != nil && unknownField.MatchString(err.Error()) }

// needsAllFields reports whether a write must fail rather than have the server drop a field. That is so for
// a custom resource, whose CRD may be older than the chart. A rollback has to go on with what its revision had.
func (w objectWriter) needsAllFields(t *target) bool {
	return w.Step.Kind == events.StepApply && isCustom(t.Object)
}

// fieldValidation returns the option for a write on the client's side.
func (w objectWriter) fieldValidation(t *target) string {
	if w.needsAllFields(t) {
		return metav1.FieldValidationStrict
	}
	return ""
}

// write sends one target, and returns the object as the server then has it.
func (w objectWriter) write(t *target) (written *unstructured.Unstructured, err error) {
	if !w.needsAllFields(t) {
		return w.writeOnce(t)
	}
	send := func(context.Context) (bool, error) {
		written, err = w.writeOnce(t)
		if err == nil && w.method == serverSide {
			err = w.checkNothingDropped(t, written)
		}
		return !isUnknownField(err) || w.dryRun != nil, nil
	}
	// The CRD may have been written just before.
	_ = wait.PollUntilContextTimeout(w.ctx, schemaPoll, discoveryLag, true, send) // err has the last answer
	if isUnknownField(err) {
		return nil, fmt.Errorf("%w; the cluster's CRD does not know the field, so update the CRD or correct the chart", err)
	}
	return written, err
}

// checkNothingDropped returns an error if the server has dropped a field of what it has applied. It does so without a word
// under some schemas, such as a bare "type: object". Only a strict request tells that from the work of a webhook.
func (w objectWriter) checkNothingDropped(t *target, written *unstructured.Unstructured) error {
	if len(compare.Objects(written, compare.Predict(written, nil, t.want))) == 0 {
		return nil
	}
	_, err := t.Client.Create(w.ctx, t.want, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	if isUnknownField(err) || mayPass(err) {
		return err
	}
	return nil
}

// checkOutdatedCRDs refuses, before anything has changed, the resources that need the chart's version of a CRD
// which the cluster has in another. A hook may update the CRD, and then it is left to the write to tell.
func (r *revision) checkOutdatedCRDs() error {
	before, _ := r.installation.hookEvents(r.next.Info.Status)
	if len(r.outdated) == 0 || len(r.dueHooks(r.next, before)) > 0 {
		return nil
	}
	writer := r.newWriter()
	writer.dryRun = []string{metav1.DryRunAll}
	resources := slices.DeleteFunc(slices.Clone(r.targets), func(t *target) bool { return r.outdated[kindOf(t.Object)].Name == "" })
	return firstOf(each(resources, func(t *target) error {
		if _, err := writer.write(t); isUnknownField(err) {
			return fmt.Errorf("%s: %w; to update %s, run `kubectl apply --server-side -f` on the chart's crds folder", t.Object, err, r.outdated[kindOf(t.Object)])
		}
		return nil
	}))
}
