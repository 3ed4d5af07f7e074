package ledger

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// IsDiskFull reports whether an error came of a full disk, a quota or a limit on the size of files.
func IsDiskFull(err error) bool {
	// bbolt keeps only the text of some of the system's errors.
	return err != nil && slices.ContainsFunc([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, func(errno syscall.Errno) bool {
		return errors.Is(err, errno) || strings.Contains(err.Error(), errno.Error())
	})
}

// isUnwritable reports whether an error came of a place that can be read, and not written to.
func isUnwritable(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || IsDiskFull(err)
}
