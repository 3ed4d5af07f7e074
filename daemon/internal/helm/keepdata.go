package helm

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// dataConsent reports whether the user lets stored data go. That does not extend to undoing a failed deploy.
func (w *work) dataConsent() bool {
	return w.Removing || w.Policy.DeleteData && !w.Step.Cleanup
}

// postpones reports whether the try leaves an object's stored data to the delete-data
// step at the end of its operation, so that an operation which fails has lost none.
func (w *work) postpones(f finding) bool {
	return f.data.loses() && !w.Removing && !w.Pruning && w.Step.Kind != events.StepDeleteData
}

// weighData returns the verdict of [judgeData] and [judgeMounts] on each of some live objects. It changes and reports nothing.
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
	amended := make([]*dataVerdict, len(objects))
	for i, live := range objects {
		verdicts[i], amended[i] = judgeData(live, around, w.dataConsent()), &verdicts[i]
	}
	return verdicts, w.keepMounted(amended...)
}

// keepsData is asked just before a live object is deleted. If it reports true, the object must
// stay, and the try's outcome names it. Otherwise it has told the user of any data that will go.
func (w *work) keepsData(live *unstructured.Unstructured) (bool, error) {
	verdicts, err := w.weighData(live)
	if err != nil {
		return false, err
	}
	verdict := verdicts[0]
	if !verdict.stays || verdict.mounted && w.dataConsent() || !isHook(live.GetAnnotations()) {
		w.reportData(judged{nameOf(live), verdict})
		return verdict.stays, nil
	}
	// A removal keeps most such hooks too, and a hook may have two policies that would delete it.
	if kept := explained(nameOf(live), verdict.holds+"; the hook's delete policy applies only with --delete-data"); !slices.Contains(w.kept, kept) {
		w.kept = append(w.kept, kept)
	}
	return true, nil
}

// keepData weighs the findings that are the release's to delete, and marks as kept those that must stay. It reports nothing.
func (w *work) keepData(findings []finding) error {
	var weighed []*finding
	var objects []*unstructured.Unstructured
	for i, f := range findings {
		if f.state == owned {
			weighed, objects = append(weighed, &findings[i]), append(objects, f.Seen)
		}
	}
	verdicts, err := w.weighData(objects...)
	for i, verdict := range verdicts {
		verdict.manual = verdict.stays && w.Removing // the record may go with the package
		weighed[i].setData(verdict)
	}
	return err
}

func (f *finding) setData(verdict dataVerdict) {
	f.data = verdict
	if verdict.stays {
		f.state, f.why = kept, verdict.why()
	}
}

// judged is an object, and what becomes of its stored data.
type judged struct {
	events.Object
	dataVerdict
}

func (f finding) judged() judged { return judged{f.Object, f.data} }

// DataReport names the objects with stored data that a step would keep and delete, each with the reason.
type DataReport struct {
	Kept, Deleted []string
}

func newDataReport(objects ...judged) (report DataReport) {
	for _, j := range objects {
		if j.stays {
			report.Kept = append(report.Kept, explained(j.Object, j.why()))
		} else if j.loses() {
			report.Deleted = append(report.Deleted, explained(j.Object, j.holds))
		}
	}
	return report
}

// reportKeptData notes for the try's outcome some objects that it leaves, for good or to a delete-data step.
func (w *work) reportKeptData(objects ...judged) {
	for _, j := range objects {
		w.kept = append(w.kept, explained(j.Object, j.why()))
	}
}

// reportData notes for the try's outcome the objects that stay, and tells the user at once of those that are about to go.
func (w *work) reportData(objects ...judged) {
	report := newDataReport(objects...)
	w.kept = append(w.kept, report.Kept...)
	for _, deleted := range report.Deleted {
		w.Notice("deleting " + deleted)
	}
}

// recordKeptData puts on record all the stored data that the release has left, unless that is what the record says.
func (w *work) recordKeptData(objects []events.Object) error {
	if slices.Equal(objects, w.KeptData) {
		return nil
	}
	return w.Record(events.DataKept{StepRef: w.Step.StepRef, Objects: objects})
}

// explained is how an outcome lists an object.
func explained(o events.Object, why string) string { return fmt.Sprintf("%s (%s)", o, why) }
