package flagset

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/operation"
)

const maxPlanSize = 64 << 20

func readPlan(path string) (*operation.SavedPlan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, app.Usagef("--plan: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPlanSize+1))
	if err != nil {
		return nil, app.Usagef("--plan: %w", err)
	}
	if len(content) > maxPlanSize {
		return nil, app.Usagef("%s is not a saved plan, as it is larger than %d MiB", path, maxPlanSize>>20)
	}
	plan := &operation.SavedPlan{Name: filepath.Base(path), Content: content}
	return plan, plan.Check()
}

// writePlan replaces no file but an empty one or an earlier plan.
func writePlan(path string, content []byte) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return app.Usagef("--save: %w", err)
	case !info.Mode().IsRegular():
		return app.Usagef("--save: %s is not a regular file", path)
	case info.Size() > 0:
		if _, err := readPlan(path); err != nil {
			return app.Usagef("--save: %s exists and is not a saved plan; choose another name, or delete it", path)
		}
	}
	if err := renameio.WriteFile(path, content, 0o644); err != nil {
		return app.Usagef("--save: cannot write %s: %w", path, err)
	}
	return nil
}
