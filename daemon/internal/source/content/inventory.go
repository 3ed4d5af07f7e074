package content

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Inventory is what has been read of a package, for its digest and for the checks that need all of its text.
type Inventory struct {
	Digest Digest
	// Texts are the values files, the manifests and the files of the charts.
	Texts []Text
	// Defaults are the charts' default values, at the paths of the package values that are mapped to them.
	Defaults scope.Values
	// Gaps is as in [scope.Scope].
	Gaps map[events.Release]scope.Values

	// deferred are the values files and manifests that are rendered during the deploy.
	deferred   []Text
	placements []placement
}

// NewInventory returns an empty inventory.
func NewInventory() *Inventory {
	return &Inventory{Digest: Digest{sha256.New()}, Defaults: scope.Values{}, Gaps: map[events.Release]scope.Values{}}
}

// read is [ReadText] for a file that is part of the package.
func (inv *Inventory) read(ctx context.Context, place string, from diag.Position, template bool) (Text, error) {
	text, err := ReadText(ctx, place, from, template)
	inv.Texts = append(inv.Texts, text)
	return text, err
}

// addChart adds the files of a chart and its subcharts.
func (inv *Inventory) addChart(c *chart.Chart) {
	for _, f := range c.Raw {
		inv.Texts = append(inv.Texts, Text{Data: f.Data})
	}
	for _, sub := range c.Dependencies() {
		inv.addChart(sub)
	}
}

func (inv *Inventory) addDefaults(c zarfyaml.Chart, defaults scope.Values) {
	for _, m := range c.Values {
		if value, found := scope.At(defaults, m.TargetPath); found {
			mapped, _ := scope.With(nil, m.SourcePath, value) // nil for a path that the mapping itself will refuse
			scope.FillIn(inv.Defaults, mapped)
		}
	}
}

// HostTexts returns the start of each file that the deploy writes to this machine. It leaves out what cannot be read.
func (inv *Inventory) HostTexts() (texts []Text) {
	for _, p := range inv.placements {
		_ = walkFiles(p.from, func(_ string, file *os.File, _ fs.FileInfo) error {
			data, err := io.ReadAll(io.LimitReader(file, localfile.MaxSize))
			texts = append(texts, Text{Data: data, Template: p.Template})
			return err
		})
	}
	return texts
}

// CheckTokens refuses a token in a values file, a manifest or a file that a scope does not fill.
// Those of a chart's own templates count only if they are rendered, and so are checked then.
func (inv *Inventory) CheckTokens(s *scope.Scope) error {
	var errs diag.Errors
	check := func(name string, text []byte) {
		if err := s.CheckTokens(string(text)); err != nil {
			errs.Addf(diag.Position{File: name}, "%w", err)
		}
	}
	for _, text := range inv.deferred {
		check(text.Name, text.Data)
	}
	for _, p := range inv.placements {
		err := walkFiles(p.from, func(name string, file *os.File, info fs.FileInfo) error {
			if info.Size() > localfile.MaxSize {
				return nil
			}
			data, err := io.ReadAll(file)
			if isText(data) {
				check(p.Target+name, data)
			}
			return err
		})
		if err != nil {
			return errors.Join(errs.Err(), localfile.ReadError(p.from, p.At("source"), err))
		}
	}
	return errs.Err()
}

// Digest covers the definition and every file that was read. It takes the
// definition and plain values as parsed, so that their layout does not count.
type Digest struct{ hash hash.Hash }

// Add adds a file.
func (d Digest) Add(name string, data []byte) {
	fmt.Fprintf(d.hash, "%x %q\n", sha256.Sum256(data), name)
}

// AddValues adds parsed values.
func (d Digest) AddValues(values spec.Values) {
	_ = json.NewEncoder(d.hash).Encode(values) // they were read as JSON, and writing to a hash cannot fail
}

func (d Digest) String() string { return fmt.Sprintf("sha256:%x", d.hash.Sum(nil)) }
