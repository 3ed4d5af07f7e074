package tempdir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

// FullAdvice says what to do about an error for which [IsFull] holds.
const FullAdvice = "free some space in the temporary folder, or choose another with --tmpdir or TMPDIR"

// IsFull reports whether a write has failed for want of room: on a disk, in a quota, or in one file.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// Explain replaces the error of a write that has found no room in the folder, since the
// reader of whatever was being copied has blamed that. It returns any other error as it is.
func (l *Lazy) Explain(err error) error {
	if !IsFull(err) || l.dir == nil {
		return err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && filepath.IsAbs(failed.Path) && !strings.HasPrefix(failed.Path, l.dir.Path) {
		return err
	}
	cause, _ := errors.AsType[syscall.Errno](err)
	return fmt.Errorf("cannot write to %s: %w; %s", filepath.Dir(l.dir.Path), cause, FullAdvice)
}
