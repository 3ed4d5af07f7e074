package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// capturing prints the variable that it starts with, and then has a command set that and a value.
const capturing = `
kind: ZarfPackageConfig
metadata: {name: shop}
variables: [{name: COLOR, default: initial}]
components:
  - name: web
    required: true
    actions:
      onDeploy:
        before:
          - cmd: echo "started with $ZARF_VAR_COLOR"
          - {cmd: echo captured, mute: true, setVariables: [{name: COLOR}], setValues: [{key: .color, type: string}]}
      onRemove:
        before: [{cmd: echo gone}]
`

// bench deploys one loaded package, without a cluster.
type bench struct {
	*testing.T
	pkg     *spec.Package
	caller  session.Caller
	printed []string
}

func newBench(t *testing.T) *bench {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "zarf.yaml"), []byte(capturing), 0o600))
	pkg, err := load.Package(t.Context(), dir, load.Options{})
	require.NoError(t, err)
	t.Cleanup(pkg.Close)
	h, err := home.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	b := &bench{T: t, pkg: pkg}
	b.caller = session.Caller{
		Home: h, Actor: events.Actor{User: "ann", Host: "desk"}, Notice: func(string) {}, Appended: func(events.Event) {},
		Output: func(_ string, lines []string) { b.printed = append(b.printed, lines...) },
	}
	return b
}

// prepared calls work with a deploy that has just been prepared.
func (b *bench) prepared(work func(*session.Session, *Prepared) error) {
	at, err := site.Local(b.Context(), b.caller.Home, cluster.Access{Kubeconfig: filepath.Join(b.TempDir(), "none")})
	require.NoError(b, err)
	key := events.Key{Cluster: at.ID, StateNamespace: "zarf", Package: "shop"}
	require.NoError(b, session.Do(b.Context(), b.caller, at, key, func(s *session.Session) error {
		d, err := Prepare(s, b.pkg, Options{})
		require.NoError(b, err)
		return work(s, d)
	}))
}

func (b *bench) run(s *session.Session, d *Prepared) session.Result {
	results, err := d.Run(s)
	require.NoError(b, err)
	require.Len(b, results, 1)
	require.Equal(b, events.Succeeded, results[0].Operation.End.Outcome, results[0].Operation.End.Message)
	return results[0]
}

func (b *bench) deploy() (result session.Result) {
	b.prepared(func(s *session.Session, d *Prepared) error {
		result = b.run(s, d)
		return nil
	})
	return result
}

func TestDeployLeavesItsPackageAsItWas(t *testing.T) {
	b := newBench(t)
	scope := b.pkg.Scope.Clone()
	definition, err := json.Marshal(b.pkg.Definition)
	require.NoError(t, err)

	for range 2 {
		assert.Equal(t, "captured", b.deploy().Variables["COLOR"].Value)
	}

	assert.Equal(t, []string{"started with initial", "started with initial"}, b.printed)
	assert.Equal(t, scope, &b.pkg.Scope)
	after, err := json.Marshal(b.pkg.Definition)
	require.NoError(t, err)
	assert.JSONEq(t, string(definition), string(after))
}

func TestDeployIsPreparedOnceIfNothingHasMoved(t *testing.T) {
	b := newBench(t)
	for range 2 {
		b.prepared(func(s *session.Session, d *Prepared) error {
			return s.Own(session.Terms{}, func(owned *session.Owned) error {
				current, err := d.upToDate(owned)
				assert.Same(t, d, current)
				return err
			})
		})
		b.deploy()
	}
}

func TestDeployBuildsOnOneThatOvertookIt(t *testing.T) {
	b := newBench(t)
	b.prepared(func(s *session.Session, d *Prepared) error {
		assert.Equal(t, 1, b.deploy().Package.Generation)
		assert.Equal(t, 2, b.run(s, d).Package.Generation)
		return nil
	})
}
