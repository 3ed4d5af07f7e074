package ledger_test

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/ledger"
)

func TestAFullDiskIsKnownEvenByItsTextAlone(t *testing.T) {
	for err, full := range map[error]bool{
		&fs.PathError{Op: "write", Path: "ledger.db", Err: syscall.ENOSPC}: true,
		fmt.Errorf("append: %w", syscall.EDQUOT):                           true,
		errors.New("file resize error: " + syscall.EFBIG.Error()):          true,
		syscall.EROFS: false,
		nil:           false,
	} {
		assert.Equal(t, full, ledger.IsDiskFull(err), err)
	}
}
