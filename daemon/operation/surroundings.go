package operation

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// surroundings is what recovery needs and the log may not hold. It is kept
// beside the package's lock until the operation ends.
type surroundings struct {
	Dir string   `json:"dir"`
	Env []string `json:"env"`
	// Scope is a deploy's, as its commands have left it.
	Scope *scope.Scope `json:"scope"`
	// Actions are a deploy's, by step, with the credentials that the log leaves out.
	Actions map[string]events.Action `json:"actions,omitempty"`
}

func here() surroundings {
	dir, _ := os.Getwd()
	return surroundings{Dir: dir, Env: os.Environ(), Scope: &scope.Scope{}}
}

func (h *Home) saveSurroundings(key events.Key, s surroundings) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	path := h.runFile(key, "json")
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// surroundings falls back on this process's own if none were saved.
func (h *Home) surroundings(key events.Key) surroundings {
	var s surroundings
	if data, err := os.ReadFile(h.runFile(key, "json")); err != nil || json.Unmarshal(data, &s) != nil || s.Scope == nil {
		return here()
	}
	return s
}

// dropSurroundings also takes the draft that a kill may have left half written.
func (h *Home) dropSurroundings(key events.Key) error {
	dir, saved := filepath.Split(h.runFile(key, "json"))
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := dir + entry.Name(); strings.Contains(entry.Name(), saved) || path == h.runFile(key, "kubeconfig") {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
