package home

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/events"
)

// A package's files in the run folder differ by their extensions.
const (
	lockExt        = ".lock"
	commandLockExt = ".commands"
	turnsExt       = ".turns"
	execContextExt = ".json"
	kubeconfigExt  = ".kubeconfig"
)

func runDir(home string) string { return filepath.Join(home, "run") }

func (h *Home) runFile(key events.Key, extension string) string {
	name := events.Hash([]byte(key.Cluster + "/" + key.StateNamespace + "/" + key.Slug()))[:16]
	return filepath.Join(runDir(h.Dir), name+extension)
}

// CommandLockFile is the lock that a package's commands hold for as long as they run.
func (h *Home) CommandLockFile(key events.Key) string { return h.runFile(key, commandLockExt) }

// ExecContextFile holds what recovery needs of an open operation, and the ledger may not hold.
func (h *Home) ExecContextFile(key events.Key) string { return h.runFile(key, execContextExt) }

// KubeconfigFile is the kubeconfig of an open operation's commands.
func (h *Home) KubeconfigFile(key events.Key) string { return h.runFile(key, kubeconfigExt) }

// DeleteOperationFiles deletes a package's exec context and kubeconfig, and any
// temporary file left by an interrupted save.
func (h *Home) DeleteOperationFiles(key events.Key) error {
	dir, saved := filepath.Split(h.ExecContextFile(key))
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := dir + entry.Name(); strings.Contains(entry.Name(), saved) || path == h.KubeconfigFile(key) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
