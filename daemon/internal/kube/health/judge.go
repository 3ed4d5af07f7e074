package health

import (
	"errors"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Judge evaluates an object, which is nil if it does not exist. It returns what is
// still missing, or "" when the wait is over. An error means that the object has
// failed for good, and ends the wait.
type Judge func(*unstructured.Unstructured) (missing string, err error)

// ReadyWithJobs is like [Ready], but waits until a Job has completed, unless it is not to run.
func ReadyWithJobs(obj *unstructured.Unstructured) (string, error) {
	if obj != nil && isJob(obj) && !isSuspended(obj) {
		return Completed(obj)
	}
	return Ready(obj)
}

// Healthy is like [Ready], but gives up on any object that kstatus calls failed,
// as Zarf's health checks do.
func Healthy(obj *unstructured.Unstructured) (string, error) {
	if obj != nil {
		if result, err := status.Compute(obj); err == nil && result.Status == status.FailedStatus {
			return "", errors.New(result.Message)
		}
	}
	return Ready(obj)
}

// Applied makes a judge fail on an object that is deleted, for objects that nothing would make again.
func Applied(judge Judge) Judge {
	return func(obj *unstructured.Unstructured) (string, error) {
		switch {
		case obj == nil:
			return "", errors.New("it has been deleted")
		case obj.GetDeletionTimestamp() != nil && !hasEnded(obj):
			return "", errors.New("it is being deleted; deploy again once it has gone")
		}
		return judge(obj)
	}
}

// Completed waits until a Job or a Pod has run to its end. As in Helm, any
// other hook, and one that was deleted, is complete.
func Completed(obj *unstructured.Unstructured) (string, error) {
	switch {
	case obj == nil:
		return "", nil
	case isJob(obj):
		return jobCompleted(obj)
	case kindOf(obj) != "/Pod":
		return "", nil
	}
	switch phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); phase {
	case "Succeeded":
		return "", nil
	case "Failed":
		return "", errors.New("the pod failed")
	}
	return "not complete", nil
}

func jobCompleted(job *unstructured.Unstructured) (string, error) {
	if failed, ok := findCondition(job, string(batchv1.JobFailed), "True"); ok {
		return "", errors.New("the job failed: " + failed.reason)
	}
	switch _, complete := findCondition(job, string(batchv1.JobComplete), "True"); {
	case complete:
		return "", nil
	case isSuspended(job):
		return "suspended", nil
	}
	return "not complete", nil
}

// Gone waits until an object no longer exists.
func Gone(obj *unstructured.Unstructured) (string, error) {
	switch {
	case obj == nil:
		return "", nil
	case slices.Equal(obj.GetFinalizers(), []string{"foregroundDeletion"}):
		return "its pods are still terminating", nil
	case len(obj.GetFinalizers()) > 0:
		return "held by finalizer " + strings.Join(obj.GetFinalizers(), ", "), nil
	}
	return "still there", nil
}

// kindOf returns an object's group and kind, as in "apps/Deployment" and "/Pod".
func kindOf(obj *unstructured.Unstructured) string {
	return obj.GroupVersionKind().Group + "/" + obj.GetKind()
}

func isJob(obj *unstructured.Unstructured) bool { return kindOf(obj) == "batch/Job" }

// isSuspended reports whether a Job is to start no pod.
func isSuspended(job *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	return suspended || status.GetIntField(job.Object, ".spec.parallelism", 1) == 0
}

// hasEnded reports whether an object is a Job that has completed or failed.
func hasEnded(obj *unstructured.Unstructured) bool {
	missing, _ := Completed(obj)
	return isJob(obj) && missing == ""
}

// Expires reports whether an object, which may be nil, is a Job that Kubernetes deletes once it has ended.
func Expires(obj *unstructured.Unstructured) bool {
	return obj != nil && isJob(obj) && status.GetIntField(obj.Object, ".spec.ttlSecondsAfterFinished", -1) >= 0
}
