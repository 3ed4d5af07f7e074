package helm

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// dataConsent returns what the user has allowed the try to delete. A step that undoes a failed
// deploy may delete only the data that is younger than the deploy's first revision.
func (w *work) dataConsent() dataConsent {
	consent := dataConsent{given: w.Removing || w.Policy.DeleteData}
	if !w.Step.Cleanup {
		return consent
	}
	for _, rel := range w.history.revisions {
		if author(rel.Labels, rel.Version) == w.Operation {
			consent.since, consent.spared = w.history.records[rel.Version].CreationTimestamp.Time, w.KeptData
			return consent
		}
	}
	return dataConsent{}
}

// weighData returns the verdict of [judgeData] on each of some live objects. It changes and reports nothing.
func (w *work) weighData(objects ...*unstructured.Unstructured) ([]dataVerdict, error) {
	var names []events.Object
	for _, live := range objects {
		if live.GetDeletionTimestamp() == nil {
			names = append(names, nameOf(live))
		}
	}
	around, err := w.findStores(names)
	if err != nil {
		return nil, err
	}
	verdicts := make([]dataVerdict, len(objects))
	for i, live := range objects {
		verdicts[i] = judgeData(live, around, w.dataConsent())
	}
	return verdicts, nil
}

// keepsData is asked just before a live object is deleted. If it reports true, the object must
// stay, and the try's outcome names it. Otherwise it has told the user of any data that will go.
func (w *work) keepsData(live *unstructured.Unstructured) (bool, error) {
	verdicts, err := w.weighData(live)
	if err != nil {
		return false, err
	}
	w.reportData(nameOf(live), verdicts[0])
	return verdicts[0].stays, nil
}

// reportData notes an object that stays for the try's outcome, and tells the user at once of one that is about to go.
func (w *work) reportData(o events.Object, verdict dataVerdict) {
	switch kept := explained(o, verdict.why()); {
	case verdict.stays && !slices.Contains(w.kept, kept):
		w.kept = append(w.kept, kept)
	case verdict.loses():
		w.Notice("deleting " + explained(o, verdict.holds))
	}
}

// explained is how an outcome lists an object.
func explained(o events.Object, why string) string { return fmt.Sprintf("%s (%s)", o, why) }
