package object

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/retry"
)

// schemaPoll is how often a write is tried again while the server may have yet to take up a CRD's new schema.
const schemaPoll = 250 * time.Millisecond

// WriteOptions say how objects are written.
type WriteOptions struct {
	// ServerSide has the server merge each object. Otherwise the client sends a three-way patch.
	ServerSide   bool
	FieldManager string
	// ForceConflicts overwrites the fields of other managers. Failing that, YieldConflicts leaves them out of the write.
	ForceConflicts, YieldConflicts bool
	// Replace sends whole objects in place of patches. It is for the client's side.
	Replace bool
	// Strict fails the write of a custom resource rather than have the server drop a field, as it would if the CRD is too old.
	Strict bool
	// Warn is told of the fields that stay as they are against the chart's word.
	Warn func(string)
}

// writer sends objects under one set of options.
type writer struct {
	opts WriteOptions
	// client lets a write that is in flight when its context ends have its answer.
	client dynamic.Interface
	// dryRun is empty unless the server is only to say what it would do.
	dryRun []string
}

func (c *Client) newWriter(ctx context.Context, opts WriteOptions, dryRun ...string) writer {
	return writer{opts, dynamic.NewForConfigOrDie(c.clients.Stoppable(ctx)), dryRun} // the same config has made the other clients
}

// DryRun returns an object as the server would have it after a write.
func (c *Client) DryRun(ctx context.Context, t *Target, opts WriteOptions) (*unstructured.Unstructured, error) {
	return c.newWriter(ctx, opts, metav1.DryRunAll).write(ctx, t)
}

// Patch changes an object outside of any apply.
func (c *Client) Patch(ctx context.Context, s health.Subject, patchType types.PatchType, patch []byte, manager string) error {
	return cluster.Retry(ctx, func() error {
		_, err := s.Client.Patch(ctx, s.Name, patchType, patch, metav1.PatchOptions{FieldManager: manager})
		return err
	})
}

// Annotate sets one annotation of an object.
func (c *Client) Annotate(ctx context.Context, s health.Subject, key, value, manager string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	if err := c.Patch(ctx, s, types.MergePatchType, patch, manager); err != nil {
		return fmt.Errorf("annotate %s: %w", s.Object, err)
	}
	return nil
}

func (w writer) isStrict(t *Target) bool { return w.opts.Strict && IsCustom(t.Object) }

// write sends one target, and returns the object as the server then has it.
func (w writer) write(ctx context.Context, t *Target) (*unstructured.Unstructured, error) {
	if !w.isStrict(t) {
		written, err := w.send(ctx, t)
		if IsUnknownField(err) {
			return nil, fmt.Errorf("%w; correct the chart, or have the field dropped by applying on the client's side, as with --server-side=false", err)
		}
		return written, err
	}
	// The CRD may have been written just before.
	awaitSchema := retry.Policy{First: schemaPoll, Longest: schemaPoll, Limit: discoveryLag, Retryable: func(err error) bool {
		return IsUnknownField(err) && w.dryRun == nil
	}}
	written, err := retry.Value(ctx, awaitSchema, func() (*unstructured.Unstructured, error) {
		written, err := w.send(ctx, t)
		if err == nil && w.opts.ServerSide {
			err = checkNothingDropped(ctx, t, written)
		}
		return written, err
	})
	if IsUnknownField(err) {
		return nil, fmt.Errorf("%w; the cluster's CRD does not know the field, so update the CRD or correct the chart", err)
	}
	return written, err
}

// DropsFields reports whether the server leaves out fields that a custom resource wants, given the result of a write.
func (c *Client) DropsFields(ctx context.Context, t *Target, written *unstructured.Unstructured) bool {
	return IsUnknownField(checkNothingDropped(ctx, t, written))
}

// checkNothingDropped returns an error if the server has dropped a field of what it has applied. It does so without a word
// under some schemas, such as a bare "type: object". Only a strict request tells that from the work of a webhook.
func checkNothingDropped(ctx context.Context, t *Target, written *unstructured.Unstructured) error {
	if len(compare.Objects(written, compare.Predict(written, nil, t.Want))) == 0 {
		return nil
	}
	_, err := t.Client.Create(ctx, t.Want, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
	if IsUnknownField(err) || IsRetryable(err) {
		return err
	}
	return nil
}
