package health

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// severity says what a symptom means for a wait.
type severity int

const (
	// A transient symptom never ends the wait.
	transient severity = iota
	// A fatalAfterGrace symptom ends the wait if Kubernetes tries again after the grace period, and fails.
	fatalAfterGrace
	// A fatal symptom ends the wait at once.
	fatal
)

// category groups the reasons that Kubernetes alternates between for one problem, such as
// ErrImagePull and ImagePullBackOff. Any other reason is a category of its own.
type category string

const (
	badImage      category = "bad image"
	crashing      category = "crashing"
	badSetup      category = "bad setup"
	unschedulable category = "unschedulable"
	createFailed  category = "create failed"
	givenUp       category = "given up"
)

// Symptom is an [events.Trouble] with its classification, which is not recorded.
type Symptom struct {
	events.Trouble
	category category
	severity severity
	// about is the pod or the claim, if any.
	about types.UID

	// backsOff is set if Kubernetes tries again at growing intervals, and not every [retryPeriod].
	backsOff bool
	// attempt changes to something that is not empty when another try has failed, which may be up to lag ago.
	attempt string
	lag     time.Duration
	// inherited is set if it may be the result of a try from before the step.
	inherited bool

	// probe is set if a probe of the container fails.
	probe bool
	// output is what a probe's command has printed. Like a log, it is shown and never stored.
	output string
}

func symptom(cat category, sev severity, reason, message string) Symptom {
	return Symptom{Trouble: events.Trouble{Reason: reason, Message: message}, category: cat, severity: sev}
}

// Fatal reports whether the symptom ends a wait at once, given the wait's grace.
func (s Symptom) Fatal(grace time.Duration) bool {
	return grace != 0 && s.severity == fatal && !s.inherited
}

// missingObject matches Kubernetes' messages for a missing ConfigMap, Secret, key, StorageClass or pull secret.
var missingObject = regexp.MustCompile(`(?:secret|configmap|storageclass\S*) "([^"]+)" not found|references non-existent \w+ key|` +
	`couldn't find key \S+ in \w+ (\S+)|image pull secrets \(([^)]+)\)`)

// Masked returns the trouble without its secrets. From then on, the redactor spares the names
// of the objects in it, even if they came from a value.
func (s Symptom) Masked(r *redact.Redactor) events.Trouble {
	r.AddNames(s.Pod, s.Container, s.Image, s.Object.Name)
	if match := missingObject.FindStringSubmatch(s.Message); match != nil {
		r.AddNames(match[1:]...)
	}
	s.Image, s.Message = r.Text(s.Image), r.Message(s.Message)
	return s.Trouble
}

// symptomKey is the same for all replicas that have the same symptom.
type symptomKey struct {
	container string
	category  category
}

func (s Symptom) key() symptomKey { return symptomKey{s.Container, s.category} }

// distinct returns the first symptom of each key.
func distinct(symptoms []Symptom) (some []Symptom) {
	for _, s := range symptoms {
		if !slices.ContainsFunc(some, s.isLike) {
			some = append(some, s)
		}
	}
	return some
}

func (s Symptom) isLike(other Symptom) bool { return other.key() == s.key() }

func bySeverity(symptoms []Symptom) []Symptom {
	slices.SortStableFunc(symptoms, func(a, b Symptom) int { return cmp.Compare(b.severity, a.severity) })
	return symptoms
}
