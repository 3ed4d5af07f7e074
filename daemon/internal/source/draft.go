package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/internal/source/usage"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/projector/secret"
)

// draft is a package on its way from a definition to a [spec.Package]. Its methods are
// the stages that sources and archives share, in the order in which they are called.
type draft struct {
	opts Options
	// member is zero unless the package is in a bundle.
	member    Member
	variables inputs.Assignments
	warnings  *diag.Warnings

	def       *zarfyaml.Definition
	selected  []zarfyaml.Component
	values    inputs.Values
	inventory *content.Inventory
	pkg       *spec.Package
}

// newDraft adapts a definition to the bundle and the options, and selects its components.
func newDraft(def *zarfyaml.Definition, m Member, opts Options, warnings *diag.Warnings) (*draft, error) {
	if err := adapt(def, m, opts.Namespace); err != nil {
		return nil, err
	}
	selected, err := def.Select(strings.Join(opts.Components, ","))
	if err != nil {
		return nil, err
	}
	return &draft{
		opts: opts, member: m, variables: inputs.Assign(opts.Variables, opts.Shared.Variables), warnings: warnings,
		def: def, selected: selected, inventory: content.NewInventory(),
		pkg: &spec.Package{
			Name: def.Metadata.Name, Override: opts.Namespace, Scope: def.InitialScope(selected),
			Mirrored: slices.ContainsFunc(selected, zarfyaml.Component.NeedsMirroring), AlwaysConnected: def.Metadata.YOLO,
		},
	}, nil
}

// adapt validates a definition under the name that its bundle gives it, and applies the overrides of namespaces.
func adapt(def *zarfyaml.Definition, m Member, namespace string) error {
	m.rename(def)
	if err := cmp.Or(def.Validate(), def.OverrideNamespace(namespace)); err != nil {
		return err
	}
	return m.moveCharts(def)
}

// checkSelection refuses package values if they are turned off, and a release that is selected twice.
func (d *draft) checkSelection() error {
	var valuesErr error
	if o := d.opts; o.DisableValues && len(d.def.Values.Files)+len(o.ValuesFiles)+len(o.SetValues)+len(o.Shared.Values) > 0 {
		valuesErr = d.def.At("values").Errorf("package values are in use, and --features has turned them off; leave out values=false")
	}
	return errors.Join(valuesErr, zarfyaml.CheckReleases(d.pkg.Name, d.selected))
}

func (d *draft) setVariables() (err error) {
	given := map[string]scope.Variable{}
	for name, value := range d.variables.All {
		given[name] = scope.Variable{Value: value, Sensitive: slices.Contains(d.member.Sensitive, name), Omitted: slices.Contains(d.member.Omitted, name)}
	}
	d.pkg.Scope.Given = slices.Sorted(maps.Keys(given))
	d.pkg.Scope.Variables, err = inputs.Variables(d.def.Variables, given, d.opts.Prompt)
	return err
}

// readContent reads the package's values and its components. The values come
// first, as they are quicker to check, unless an onCreate action may write them.
func (d *draft) readContent(ctx context.Context, store content.Store, actions oncreate.Runner) error {
	first := func() error { return d.readValues(ctx, store) }
	second := func() error { return d.readComponents(ctx, store, actions) }
	if store.Volatile {
		first, second = second, first
	}
	if err := first(); err != nil {
		return err
	}
	return second()
}

func (d *draft) readValues(ctx context.Context, store content.Store) (err error) {
	given := inputs.ValueOptions{Files: d.opts.ValuesFiles, Shared: d.opts.Shared.Values, Set: d.opts.SetValues, SkipSchema: d.opts.SkipValuesSchema}
	if d.values, err = inputs.ReadValues(ctx, store, d.def.Values, given, d.warnings); err != nil {
		return err
	}
	d.inventory.Texts = append(d.inventory.Texts, d.values.Texts...)
	d.inventory.Digest.AddValues(d.values.Merged)
	d.pkg.Scope.Values = d.values.Merged
	return content.CheckMappings(d.selected, &d.pkg.Scope)
}

func (d *draft) readComponents(ctx context.Context, store content.Store, actions oncreate.Runner) error {
	d.def.MoveComputedReferences(&d.pkg.Scope)
	reader := d.reader(store)
	selected := sets.New(zarfyaml.Names(d.selected)...)
	for _, c := range d.def.Components {
		if !selected.Has(c.Name) {
			d.pkg.Components = append(d.pkg.Components, content.Outline(d.pkg.Name, c))
			continue
		}
		err := actions.Around(ctx, c.Name, func() error {
			component, err := reader.Component(ctx, d.pkg.Name, d.pkg.Provenance, c)
			d.pkg.Components = append(d.pkg.Components, component)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) reader(store content.Store) content.Reader {
	return content.Reader{
		Store: store, Given: d.variables.All, Overrides: d.member.Overrides, Inventory: d.inventory, Warnings: d.warnings,
		Charts: content.ChartClient{PlainHTTP: d.opts.PlainHTTP, InsecureSkipTLSVerify: d.opts.InsecureSkipTLSVerify, CacheDir: d.opts.CacheDir},
	}
}

func (d *draft) usage() usage.Package {
	return usage.Package{Definition: d.def, Selected: d.selected, Content: d.inventory, Scope: &d.pkg.Scope, Awaited: d.member.Awaited}
}

// checkUsage refuses misspelt keys of package values, and references that nothing will fill.
func (d *draft) checkUsage() error {
	return errors.Join(d.usage().CheckValueKeys(d.values, d.warnings), d.usage().CheckFilled(d.opts.Prompt != nil))
}

// finish records the definition, in which the given texts are secret. Two loads of one source record the same bytes.
func (d *draft) finish(secrets []string) (*spec.Package, error) {
	d.pkg.Scope.Gaps = d.inventory.Gaps
	d.pkg.Secrets = d.usage().Secrets(d.variables, d.values)

	d.def.Metadata.Architecture = cmp.Or(d.def.Metadata.Architecture, runtime.GOARCH)
	d.def.Build.Architecture = d.def.Metadata.Architecture
	text, err := json.Marshal(d.def)
	if err == nil {
		d.pkg.Definition, err = secret.OwnDefinition(text, d.opts.Tool)
	}
	if err != nil {
		return nil, d.def.Errorf("cannot record the definition: %w", err)
	}
	d.inventory.Digest.Add("definition", text)
	d.pkg.Definition.Digest = d.inventory.Digest.String()
	d.pkg.Definition.Secrets = secrets
	return d.pkg, nil
}
