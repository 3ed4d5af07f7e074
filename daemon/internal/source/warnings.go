package source

import (
	"errors"
	"os"
	"reflect"

	"github.com/decklog/decklog/events"
)

// needsMirroring reports whether Zarf would push images or repositories into the cluster for c.
func (c component) needsMirroring() bool { return len(c.Images)+len(c.ImageArchives)+len(c.Repos) > 0 }

// warnOfRemovedCredentials warns of onRemove actions with credentials in a URL. A removal
// runs the recorded actions, from which those credentials are removed.
func (r *reader) warnOfRemovedCredentials(selected []component, recorded events.Definition) error {
	for _, c := range selected {
		declared, declaredErr := c.declaredActions()
		kept, keptErr := recorded.Component(c.Name).Actions()
		if err := errors.Join(declaredErr, keptErr); err != nil {
			return err
		}
		if !reflect.DeepEqual(declared.OnRemove, kept.OnRemove) {
			r.warnf(c.at("actions"), "onRemove has credentials in a URL; they stay off the record, so a removal will lack them. Take them from the environment, as in https://user:$PASSWORD@host")
		}
	}
	return nil
}

// warnOfZarfConfig warns of a file beside a source that its author may expect to count.
func (r *reader) warnOfZarfConfig() {
	if sameFile(r.dir, ".") || os.Getenv("ZARF_CONFIG") != "" {
		return
	}
	if file := settingsIn(r.dir, "zarf"); file != "" {
		r.warnf(position{file: file}, "as in Zarf, this file counts only in the working directory; go there, or name it in ZARF_CONFIG")
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
