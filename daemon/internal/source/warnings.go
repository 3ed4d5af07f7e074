package source

import (
	"os"
)

// needsMirroring reports whether Zarf would push images or repositories into the cluster for c.
func (c component) needsMirroring() bool { return len(c.Images)+len(c.ImageArchives)+len(c.Repos) > 0 }

// warnOfZarfConfig warns of a file beside a source that its author may expect to count.
func (r *reader) warnOfZarfConfig() {
	if sameFile(r.dir, ".") || os.Getenv("ZARF_CONFIG") != "" {
		return
	}
	for _, file := range settingsIn(r.dir, "zarf") {
		r.warnf(position{file: file}, "as in Zarf, this file counts only in the working directory; go there, or name it in ZARF_CONFIG")
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
