package object

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
)

// IsRetryable reports whether a request was refused for a reason that waiting may cure, as by a webhook that is down.
func IsRetryable(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsConflict(err):
		return !isShared(err)
	case isStatus && status.ErrStatus.Code == http.StatusInternalServerError && status.ErrStatus.Reason == metav1.StatusReasonUnknown:
		return false // that is how server-side apply refuses an object that does not fit its schema
	}
	return cluster.Transient(err)
}

// isAbsent reports whether an error is the API server's own word that an object does not exist.
// Any other 404, such as that of an API version which is no longer served, is no answer.
func isAbsent(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

// IsConflict reports whether a write was refused because it would overwrite somebody's edit.
func IsConflict(err error) bool { return errors.As(err, new(merge.Conflicts)) }

// isShared reports whether the server has refused an apply because another manager owns a field, which may or may not be a conflict.
func isShared(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// mayPassAsPatch reports whether a refusal may be of server-side apply and not of the object. An apply takes no list
// with a repeated or a missing key, and no null that the schema forbids, and it keeps what others own of a dropped part.
func mayPassAsPatch(err error) bool {
	unfit := IsRefusal(err) && strings.Contains(err.Error(), "failed to create typed")
	return (unfit || apierrors.IsInvalid(err)) && !IsUnknownField(err)
}

// IsRefusal reports whether an error is an answer of the API server's, or follows from one.
func IsRefusal(err error) bool { return errors.As(err, new(*apierrors.StatusError)) || IsConflict(err) }

// unknownField matches the server's refusals of a field that a schema lacks, for which it has no reason code.
var unknownField = regexp.MustCompile(`strict decoding error: unknown field|field not declared in schema`)

// IsUnknownField reports whether a write was refused for a field that its kind's schema lacks.
func IsUnknownField(err error) bool { return err != nil && unknownField.MatchString(err.Error()) }
