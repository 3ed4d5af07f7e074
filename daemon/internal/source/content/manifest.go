package content

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// manifestChartVersion is fixed, so that an unchanged manifest makes an unchanged chart.
const manifestChartVersion = "0.1.0"

// readManifest wraps a manifest's files and kustomizations in a chart, and stores that in entry.
func (r Reader) readManifest(ctx context.Context, component string, m zarfyaml.Manifest, chartName string, entry *spec.Chart) error {
	inputs, err := r.manifestInputs(ctx, component, m)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		r.Inventory.Digest.Add("manifest", in.Data)
		if in.dependsOnScope() {
			r.Inventory.deferred = append(r.Inventory.deferred, in)
		} else if err := inspectObjects(ctx, in, r.Warnings); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(inputs, Text.dependsOnScope) {
		entry.Files, err = wrapInChart(chartName, inputs, &scope.Scope{})
		return err
	}
	entry.Bind = func(s *scope.Scope) ([]spec.File, spec.Values, error) {
		files, err := wrapInChart(chartName, inputs, s)
		return files, nil, err
	}
	return nil
}

func (r Reader) manifestInputs(ctx context.Context, component string, m zarfyaml.Manifest) ([]Text, error) {
	var inputs []Text
	for i, path := range m.Files {
		stored := fmt.Sprintf("manifests/%s-%d.yaml", m.Name, i)
		in, err := r.Inventory.read(ctx, r.Store.locate(component, path, stored), m.AtItem("files", i), m.Template)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	for i := range m.Kustomizations {
		var in Text
		var err error
		if r.Store.Built {
			stored := fmt.Sprintf("manifests/kustomization-%s-%d.yaml", m.Name, i)
			in, err = r.Inventory.read(ctx, r.Store.locate(component, "", stored), m.AtItem("kustomizations", i), false)
		} else {
			in, err = kustomize(ctx, r.Store, m, i)
			r.Inventory.Texts = append(r.Inventory.Texts, in)
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// wrapInChart puts the inputs outside templates/, and has each emitted by a
// template of one line, so that Helm evaluates nothing in them.
func wrapInChart(chartName string, inputs []Text, s *scope.Scope) ([]spec.File, error) {
	files := []spec.File{{
		Name: "Chart.yaml",
		Data: fmt.Appendf(nil, "apiVersion: v2\nname: %q\nversion: %s\n", chartName, manifestChartVersion),
	}}
	for i, in := range inputs {
		text, err := in.render(s)
		if err == nil && in.dependsOnScope() {
			_, err = countObjects(in.Name, text)
		}
		if err != nil {
			return nil, err
		}
		// Helm takes templates in the order of their names.
		name := fmt.Sprintf("%04d.yaml", i)
		files = append(files,
			spec.File{Name: "manifests/" + name, Data: text},
			spec.File{Name: "templates/" + name, Data: fmt.Appendf(nil, "{{ .Files.Get %q }}\n", "manifests/"+name)},
		)
	}
	return files, nil
}

// inspectObjects checks a manifest, and warns if it is empty or has text that Helm deletes.
func inspectObjects(ctx context.Context, in Text, warnings *diag.Warnings) error {
	count, err := stall.Await(ctx, func() (int, error) { return countObjects(in.Name, in.Data) })
	if err != nil {
		return err
	}
	if count == 0 {
		warnings.Addf(diag.Position{File: in.Name}, "the manifest holds no objects")
	}
	if offset := bytes.Index(in.Data, []byte("<no value>")); offset >= 0 {
		warnings.Addf(diag.PositionOf(in.Name, in.Data, offset), "Helm deletes its marker for a missing value wherever it stands, and this line has it")
	}
	return nil
}

// countObjects makes sure that each document in text is a Kubernetes object.
func countObjects(file string, text []byte) (int, error) {
	roots, err := yamldoc.Parse(file, text)
	if err != nil {
		return 0, err
	}
	if err := yamldoc.CheckData(file, text, convertToJSON); err != nil {
		return 0, err
	}
	for _, root := range roots {
		if err := checkObject(file, root); err != nil {
			return 0, err
		}
	}
	return len(roots), nil
}

func checkObject(file string, root *yaml.Node) error {
	// Two objects with no --- between them show as repeated keys, and the first would be lost.
	top, err := yamldoc.ReadTopLevel(file, root)
	if err != nil {
		return err
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if value, at := top.Lookup(key); value == "" {
			return at.Errorf("the document has no %s; a manifest holds Kubernetes objects, with --- between them", key)
		}
	}
	return nil
}

// convertToJSON reads every document as a Kubernetes client does.
func convertToJSON(text []byte) error {
	decoder := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
