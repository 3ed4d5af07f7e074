package tempdir

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAFullTemporaryFolderIsBlamed(t *testing.T) {
	temp := &Lazy{Parent: t.TempDir()}
	dir, err := temp.Path()
	require.NoError(t, err)
	defer temp.Remove()
	writing := func(path string, cause error) error {
		return fmt.Errorf("cannot download: %w; check the URL", &fs.PathError{Op: "write", Path: path, Err: cause})
	}

	for _, full := range []error{syscall.ENOSPC, writing(filepath.Join(dir, "download"), syscall.ENOSPC)} {
		assert.EqualError(t, temp.Explain(full), "cannot write to "+temp.Parent+": no space left on device; "+FullAdvice)
	}
	for _, other := range []error{nil, writing("/cache/blob", syscall.ENOSPC), writing(filepath.Join(dir, "download"), syscall.EIO)} {
		assert.Equal(t, other, temp.Explain(other))
	}
}
