// Package secret converts between a package's state and Zarf's package secret.
// It is pure: reading and writing the Secret is the caller's business.
package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const (
	// Label is on every package secret, with the package's name as its value.
	Label = "package-deploy-info"

	prefix = "zarf-package-"
	// dataKey holds Zarf's record, and noteKey what Zarf has no field for.
	dataKey = "data"
	noteKey = "decklog"
)

// format is that of the notes which this package writes. It reads each earlier one, since
// they only lack fields. An earlier decklog, which would drop or ignore those fields, refuses it.
const format = 4

// ErrMangled is wrapped by the error for a secret that holds no readable record.
var ErrMangled = errors.New("the package secret is unreadable")

// Name returns the name of a package's secret.
func Name(key events.Key) string { return prefix + key.Slug() }

// Fingerprint identifies what a secret says, whichever format its note is marked with.
// A secret of an earlier format therefore stays as it is until the package changes.
func Fingerprint(s *corev1.Secret) string {
	return events.Hash(fmt.Appendf(nil, "%s\n%s", s.Data[dataKey], formatMark.ReplaceAll(s.Data[noteKey], nil)))
}

// formatMark matches the start of a note, up to its content. Format 2 has a second key there.
var formatMark = regexp.MustCompile(`^\{"format":\d+,(?:"split":true,)?`)

// SameRecord reports whether two secrets would look alike to Zarf's reader.
func SameRecord(a, b *corev1.Secret) bool { return bytes.Equal(a.Data[dataKey], b.Data[dataKey]) }

// zarfPackage is the JSON under dataKey, in Zarf's field order.
type zarfPackage struct {
	Name         string                     `json:"name"`
	Digest       string                     `json:"digest,omitempty"`
	Data         map[string]json.RawMessage `json:"data"`
	CLIVersion   string                     `json:"cliVersion"`
	Generation   int                        `json:"generation"`
	Components   []zarfComponent            `json:"deployedComponents"`
	Connect      map[string]events.Connect  `json:"connectStrings,omitempty"`
	Connectivity string                     `json:"packageConnectivity,omitempty"`
	Override     string                     `json:"namespaceOverride,omitempty"`
}

type zarfComponent struct {
	Name       string        `json:"name"`
	Charts     []zarfChart   `json:"installedCharts"`
	Status     events.Status `json:"status"`
	Generation int           `json:"observedGeneration"`
}

type zarfChart struct {
	Namespace string                    `json:"namespace"`
	Release   string                    `json:"chartName"`
	Connect   map[string]events.Connect `json:"connectStrings,omitempty"`
	Status    events.Status             `json:"status"`
}

func (c zarfChart) release() events.Release {
	return events.Release{Namespace: c.Namespace, Name: c.Release}
}

// note is the JSON under noteKey. Zarf leaves that key alone when it writes,
// so the note counts only while Data is the digest of what is under dataKey.
type note struct {
	Format    int           `json:"format"`
	Data      string        `json:"dataDigest"`
	Ledger    string        `json:"ledger"`
	Head      events.Head   `json:"head"`
	Phase     events.Phase  `json:"phase"`
	Reason    events.Reason `json:"reason"`
	Message   string        `json:"message,omitempty"`
	Manual    []string      `json:"manual,omitempty"`
	Finalized []string      `json:"finalized,omitempty"`
	Deletion  string        `json:"deletion,omitempty"`

	LaterOperations int       `json:"laterOperations,omitempty"`
	FirstDeployed   time.Time `json:"firstDeployed,omitzero"`
	Changed         time.Time `json:"changed,omitzero"`
	// Operation is the one that was open, or abandoned and not settled, when the secret was written.
	Operation string `json:"operation,omitempty"`
	// Outlook is the open operation's.
	Outlook    projector.Outlook        `json:"outlook,omitzero"`
	Components map[string]componentNote `json:"components,omitempty"`
	Charts     map[string]chartNote     `json:"charts,omitempty"`
	// Without Handover, settling only ends the pending revisions. Without Resumable, a resumed deploy skips nothing.
	Handover  *events.Handover  `json:"handover,omitempty"`
	Resumable *events.Resumable `json:"resumable,omitempty"`

	// KeptData, and Adopted by release, keep objects from being forgotten or deleted. They count even after Zarf has written.
	KeptData []events.KeptData          `json:"keptData,omitempty"`
	Adopted  map[string][]events.Object `json:"adopted,omitempty"`
	Text     *textNote                  `json:"text,omitempty"`
	// GivenSecrets is the definition's.
	GivenSecrets []string `json:"givenSecrets,omitempty"`
	// Pushed goes by component.
	Pushed map[string]events.Pushed `json:"pushed,omitempty"`

	// Progress, and Images by release, are only ever shown. They are left out of a secret that exceeds [reportRoom].
	Progress *events.Progress                   `json:"progress,omitempty"`
	Images   map[string][]events.RevisionImages `json:"images,omitempty"`
}

type componentNote struct {
	Dropped bool            `json:"dropped,omitempty"`
	Failure *events.Failure `json:"failure,omitempty"`
}

type chartNote struct {
	Name      string          `json:"name,omitempty"`
	Version   string          `json:"version,omitempty"`
	NoWait    bool            `json:"noWait,omitempty"`
	Dropped   bool            `json:"dropped,omitempty"`
	TakenOver bool            `json:"takenOver,omitempty"`
	Failure   *events.Failure `json:"failure,omitempty"`
	// Revision tells another home whether Helm has been at the release since.
	Revision events.Revision `json:"revision,omitzero"`
	Repeats  string          `json:"repeats,omitempty"`
	Healthy  []string        `json:"healthy,omitempty"`
}
