package operation

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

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
	return renameio.WriteFile(h.runFile(key, "json"), data, 0o600, renameio.WithTempDir(h.Dir))
}

// surroundings falls back on this process's own if none were saved.
func (h *Home) surroundings(key events.Key) surroundings {
	var s surroundings
	if data, err := os.ReadFile(h.runFile(key, "json")); err != nil || json.Unmarshal(data, &s) != nil || s.Scope == nil {
		return here()
	}
	return s
}

func (h *Home) dropSurroundings(key events.Key) error {
	for _, extension := range []string{"json", "kubeconfig"} {
		if err := os.Remove(h.runFile(key, extension)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
