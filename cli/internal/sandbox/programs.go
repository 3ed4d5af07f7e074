package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const binVariable = "DECKLOG_SANDBOX_BIN"

// findPrograms returns the absolute path of the folder with the control plane's programs.
func findPrograms() (string, error) {
	bin := os.Getenv(binVariable)
	if bin == "" {
		return findInstalled()
	}
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		if _, err := os.Stat(filepath.Join(bin, name)); err != nil {
			return "", fmt.Errorf("$%s: %w; run `make control-plane`", binVariable, err)
		}
	}
	return filepath.Abs(bin)
}

func findInstalled() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if marks, _ := fs.Glob(os.DirFS(dir), ".tools/control-plane-*/.complete"); len(marks) > 0 {
			return filepath.Join(dir, filepath.Dir(marks[0]), "bin"), nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the sandbox's programs are not installed; run `make control-plane`")
		}
		dir = parent
	}
}
