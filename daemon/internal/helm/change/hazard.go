package change

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// HazardKind is a way in which a change can go wrong.
type HazardKind int

const (
	// DataLoss is stored data, or the resources of a CRD, that would be deleted.
	DataLoss HazardKind = iota
	// Busy is a release on which somebody else may be at work.
	Busy
	// Foreign is an object that is not the release's to change.
	Foreign
	// Unserved is an object of a kind that the cluster does not serve.
	Unserved
	// CRDInUse is a CRD that would take resources with it that are to stay.
	CRDInUse
	// TooLarge is a revision that Helm's record cannot hold.
	TooLarge
	// Contradiction is a flag that cannot go with the release.
	Contradiction

	// The remaining kinds are found by a dry run, and a hook that comes first may cure them.

	// Conflict is a field that the chart sets and another manager has changed.
	Conflict
	// Immutable is a field that cannot be changed.
	Immutable
	// BlockedHook is a hook that cannot be made.
	BlockedHook
	// Refused is any other refusal of the server's.
	Refused
	// Surprise is something that a write does which the chart would not lead one to expect. It fails nothing.
	Surprise
)

// Hazard is something that a user should know before a change is carried out.
type Hazard struct {
	Kind HazardKind
	// Object is zero for a hazard of the whole release.
	Object events.Object
	// Text is the part of the warning that is particular to the hazard. It is not masked.
	Text string
	// Err is set if the change is certain to fail on it as the cluster stands, and is what it would fail with.
	Err error
}

func failure(kind HazardKind, o events.Object, err error) Hazard {
	return Hazard{Kind: kind, Object: o, Text: err.Error(), Err: err}
}

// Warning words the hazard for an operation, such as "deploy". It does not name the object.
func (h Hazard) Warning(operation string) string {
	switch h.Kind {
	case DataLoss:
		return "DATA LOSS: " + h.Text
	case Busy:
		return fmt.Sprintf("the %s would be refused: %s", operation, h.Text)
	case Unserved:
		return fmt.Sprintf("the cluster does not serve %s, so the %s would fail unless something installs that first", h.Text, operation)
	case Immutable:
		advice := "delete the object first, or give it another name"
		if data.IsStore(h.Object) {
			advice = "leave the field as it is, since a new object would have none of the stored data"
		}
		return fmt.Sprintf("IMMUTABLE: %s cannot be changed, so the %s would fail; %s", h.Text, operation, advice)
	case Refused:
		return "the server refuses it as the cluster stands: " + h.Text
	case Surprise:
		return h.Text
	case Foreign, CRDInUse, TooLarge, Contradiction, Conflict, BlockedHook:
	}
	return fmt.Sprintf("the %s would fail: %s", operation, h.Text)
}

// Refusal returns the error with which the change is refused before any hook runs, or nil.
func (c *Change) Refusal() error { return refusalOf(c.Hazards) }

func refusalOf(hazards []Hazard) error {
	return errorOf(hazards, func(kind HazardKind) bool { return kind < Conflict })
}

// WriteFailure returns the error with which the writes that have been tried would fail, or nil.
func (c *Change) WriteFailure() error {
	return errorOf(c.Hazards, func(kind HazardKind) bool { return kind >= Conflict })
}

// HooksMayCure reports whether a hook would run before the [Change.WriteFailure], and so may cure it. None runs before a conflict.
func (c *Change) HooksMayCure() bool {
	due := c.Hooks.Due()
	return len(c.Hooks.Before.Hooks) > 0 && len(due) > 0 && !slices.ContainsFunc(c.Hazards, func(h Hazard) bool {
		return h.Kind == Conflict || h.Kind == BlockedHook && h.Object == due[0].Object
	})
}

func errorOf(hazards []Hazard, match func(HazardKind) bool) error {
	var errs []error
	for _, h := range hazards {
		if match(h.Kind) {
			errs = append(errs, h.Err)
		}
	}
	return object.JoinErrors(errs)
}

// immutablePaths holds the fields that charts often change and Kubernetes does not let them, for where the server does not say.
var immutablePaths = map[string][]string{
	"Deployment":            {"spec.selector"},
	"DaemonSet":             {"spec.selector"},
	"Job":                   {"spec.selector", "spec.template"},
	"StatefulSet":           {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"PersistentVolumeClaim": {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector"},
	"RoleBinding":           {"roleRef"},
	"ClusterRoleBinding":    {"roleRef"},
	"Secret":                {"type"},
}

// mayOnlyRead reports whether a write was refused because its user lacks the right, and not by a quota or a webhook.
func mayOnlyRead(refusal error) bool {
	return apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), " cannot ")
}

// judgeWrite returns the hazards of a write that changes some fields, given the server's refusal of its dry run, which may be nil.
// accepted is set if the server has tried it and had no objection.
func judgeWrite(o events.Object, fields []compare.Difference, refusal error, accepted bool) (hazards []Hazard) {
	if apierrors.IsAlreadyExists(refusal) {
		return nil // an earlier step would have deleted the object
	}
	var err error
	// The other refusals may be for want of a namespace or an account that would be there by then, or of the right to write.
	if refusal != nil && !apierrors.IsNotFound(refusal) && !apierrors.IsForbidden(refusal) && !object.IsRetryable(refusal) {
		err = fmt.Errorf("apply %s: %w", o, refusal)
	}
	fixed, invalid := immutableFields(o, fields), apierrors.IsInvalid(refusal)
	if invalid && len(fixed) == 0 {
		fixed = immutableCauses(refusal)
	}
	switch {
	case invalid && len(fixed) > 0:
		return []Hazard{{Kind: Immutable, Object: o, Text: strings.Join(fixed, " and "), Err: err}}
	case refusal != nil && !mayOnlyRead(refusal) && !apierrors.IsNotFound(refusal):
		hazards = append(hazards, Hazard{Kind: Refused, Object: o, Text: refusal.Error(), Err: err})
	}
	if len(fixed) > 0 && !accepted {
		hazards = append(hazards, Hazard{Kind: Immutable, Object: o, Text: strings.Join(fixed, " and ")})
	}
	return hazards
}

func immutableFields(o events.Object, changes []compare.Difference) []string {
	return slices.DeleteFunc(slices.Clone(immutablePaths[o.Kind]), func(path string) bool {
		return object.IsCustom(o) || !slices.ContainsFunc(changes, func(c compare.Difference) bool { return c.Path.Under(path) })
	})
}

// immutableCauses returns the fields that a refusal calls immutable.
func immutableCauses(refusal error) (paths []string) {
	status, ok := errors.AsType[*apierrors.StatusError](refusal)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.Contains(cause.Message, "immutable") || strings.Contains(cause.Message, "may not change") {
			paths = append(paths, cause.Field)
		}
	}
	return slices.Compact(paths)
}
