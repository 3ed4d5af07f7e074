package events

import "strings"

// Release names a Helm release.
type Release struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Release) String() string { return r.Namespace + "/" + r.Name }

// Compare orders releases by their names.
func (r Release) Compare(other Release) int { return strings.Compare(r.String(), other.String()) }

// Revision names one of Helm's records. Numbers start again after an
// uninstall, so the UID of the record's Secret is part of the name.
type Revision struct {
	Number int    `json:"number"`
	UID    string `json:"uid,omitempty"`
}

// Exists reports whether r names a revision at all.
func (r Revision) Exists() bool { return r.Number > 0 }

// Unfinished reports whether a Helm status is that of an action that has not ended.
func Unfinished(status string) bool {
	return strings.HasPrefix(status, "pending-") || status == "uninstalling"
}

// Object names a Kubernetes object, whichever API version serves it.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Resource spells the object as kubectl takes it, such as deployment.apps/web.
func (o Object) Resource() string {
	return strings.TrimSuffix(strings.ToLower(o.Kind)+"."+o.Group, ".") + "/" + o.Name
}

func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// ObjectsAnnounced puts objects on a release's record before they are made.
type ObjectsAnnounced struct {
	StepRef
	Objects []Object `json:"objects"`
}

// ObjectsAdopted says that some objects of a new revision exist already,
// although the release did not make them. Undoing it does not delete them.
type ObjectsAdopted struct {
	StepRef
	Objects []Object `json:"objects"`
}

// ReleaseStatusChanged reports a status that Helm's storage now holds.
type ReleaseStatusChanged struct {
	StepRef
	Revision Revision `json:"revision"`
	Status   string   `json:"status"`
	// Repeats is as in [Chart].
	Repeats string `json:"repeats,omitempty"`
	// Images are as in [RevisionImages]. Only a revision's first event has them.
	Images []string `json:"images,omitzero"`
}

// Type implements [Payload].
func (ObjectsAnnounced) Type() Type { return TypeObjectsAnnounced }

// Type implements [Payload].
func (ObjectsAdopted) Type() Type { return TypeObjectsAdopted }

// Type implements [Payload].
func (ReleaseStatusChanged) Type() Type { return TypeReleaseStatusChanged }
