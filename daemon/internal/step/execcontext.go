package step

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// ExecContext is what recovery needs of an operation and the ledger may not
// hold. It is kept in a file of the home until the operation ends.
type ExecContext struct {
	Dir string   `json:"dir"`
	Env []string `json:"env"`
	// Scope is a deploy's, as its commands have left it.
	Scope *scope.Scope `json:"scope"`
	// Actions are by step, with the secrets that the ledger masks. No other text is ever run.
	Actions map[string]events.Action `json:"actions,omitempty"`
	// Scopes are those of a removal's actions, by component.
	Scopes map[string]*scope.Scope `json:"scopes,omitempty"`
	// Originals are the objects that a deploy has adopted, as they were.
	Originals []change.Original `json:"originals,omitempty"`
	// Push says how the cluster's registry and git server are reached.
	Push spec.PushOptions `json:"push,omitzero"`
	// TempDir is that of a deploy's source.
	TempDir string `json:"tempDir,omitempty"`
	// Repositories holds the paths of its repositories on the git server, by their names.
	Repositories map[string]string `json:"repositories,omitempty"`

	path string
	// unreadable says why a dead owner's could not be loaded. No action may then run.
	unreadable error
	// refusal says why the actions of a removal that was resumed may not run.
	refusal error
	// mu guards Scope, Originals and the file while steps run.
	mu sync.Mutex
	// writeKubeconfig writes the kubeconfig of the operation's commands, and kubeconfigErr is how that went.
	writeKubeconfig sync.Once
	kubeconfigErr   error
}

// SaveExecContext saves this process's context for a new operation. The source is nil
// unless that is a deploy, and removal is zero unless it has onRemove actions.
func SaveExecContext(h *home.Home, key events.Key, source *spec.Package, removal spec.Removal, push spec.PushOptions) (*ExecContext, error) {
	dir, _ := os.Getwd() // a command that needs the folder will say that it is gone
	c := &ExecContext{Dir: dir, Env: os.Environ(), Scope: &scope.Scope{}, Actions: removal.Actions, Scopes: removal.Scopes, Push: push, path: h.ExecContextFile(key)}
	if source != nil {
		c.Scope, c.Actions, c.TempDir = &source.Scope, reconcile.AsWritten(source), source.TempDir
	}
	if source != nil && source.Built != nil {
		c.Repositories = map[string]string{}
		for _, component := range source.Components {
			for _, repository := range component.Repositories {
				c.Repositories[repository.Name] = repository.Path
			}
		}
	}
	return c, c.save()
}

// LoadExecContext returns the context of a package's open operation. If that
// cannot be read, the result is empty, and refuses to run actions.
func LoadExecContext(h *home.Home, key events.Key) *ExecContext {
	c := &ExecContext{path: h.ExecContextFile(key)}
	data, err := os.ReadFile(c.path)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	if err == nil && c.Scope == nil {
		err = errors.New("it is incomplete")
	}
	if err != nil {
		return &ExecContext{Scope: &scope.Scope{}, unreadable: fmt.Errorf(
			"no action can run without the owner's folder and environment, which %s should hold: %w; put that file back, or close the operation with `decklog recover %s --abandon`",
			c.path, err, key.Package)}
	}
	return c
}

// Supply gives a removal's actions to a context that an earlier decklog saved without them, or says why none may run.
func (c *ExecContext) Supply(removal spec.Removal, refusal error) {
	c.Actions, c.Scopes, c.refusal = removal.Actions, removal.Scopes, refusal
}

// action returns what a step is to run.
func (c *ExecContext) action(step string) (events.Action, error) {
	a, saved := c.Actions[step]
	if !saved && c.refusal == nil {
		return a, fmt.Errorf("its whole text is not in %s, and what the ledger holds may be masked", c.path)
	}
	return a, c.refusal
}

func (c *ExecContext) save() error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.path, data, 0o600, renameio.WithTempDir(filepath.Dir(c.path)))
}

// update makes a change under the lock, and saves it unless it fails.
func (c *ExecContext) update(change func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := change(); err != nil {
		return err
	}
	return c.save()
}

// scope returns a copy of the scope as a component sees it now.
func (c *ExecContext) scope(component string) *scope.Scope {
	c.mu.Lock()
	defer c.mu.Unlock()
	recorded := c.Scopes[component]
	if recorded == nil {
		return c.Scope.For(component)
	}
	own := recorded.Clone()
	own.Values = scope.Merge(own.Values, c.Scope.Values) // what earlier actions have set
	return own
}

func (c *ExecContext) originals() []change.Original {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Originals
}

func (c *ExecContext) addOriginals(originals []change.Original) error {
	return c.update(func() error {
		c.Originals = append(c.Originals, originals...)
		return nil
	})
}
