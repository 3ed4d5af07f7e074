package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/decklog/decklog/daemon/spec"
)

// manifestChartVersion is fixed, so that an unchanged manifest makes an unchanged chart.
const manifestChartVersion = "0.1.0"

// readManifest wraps a manifest's files in a chart. They lie outside templates/,
// and each is emitted by a template of one line, so Helm evaluates nothing in them.
func (r *reader) readManifest(m manifest, chartName string) ([]spec.File, error) {
	files := []spec.File{{
		Name: "Chart.yaml",
		Data: fmt.Appendf(nil, "apiVersion: v2\nname: %q\nversion: %s\n", chartName, manifestChartVersion),
	}}
	for i, path := range m.Files {
		file := r.resolve(path)
		text, err := readText(file, m.atItem("files", i))
		if err != nil {
			return nil, err
		}
		if err := r.checkObjects(file, text); err != nil {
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

// checkObjects makes sure that each document in text is a Kubernetes object.
func (r *reader) checkObjects(file string, text []byte) error {
	roots, err := parseYAML(file, text)
	if err != nil {
		return err
	}
	if err := checkData(file, text, convertToJSON); err != nil {
		return err
	}
	roots = slices.DeleteFunc(roots, isNull)
	for _, root := range roots {
		if err := checkObject(file, root); err != nil {
			return err
		}
	}

	if len(roots) == 0 {
		r.warnf(position{file: file}, "the manifest holds no objects")
	}
	if offset := bytes.Index(text, []byte("<no value>")); offset >= 0 {
		r.warnf(positionOf(file, text, offset), "Helm deletes its marker for a missing value wherever it stands, and this line has it")
	}
	return nil
}

func checkObject(file string, root *yaml.Node) error {
	// Two objects with no --- between them show as repeated keys, and the first would be lost.
	top, err := topLevel(file, root)
	if err != nil {
		return err
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if value, at := top.peek(key); value == "" {
			return at.errorf("the document has no %s; a manifest holds Kubernetes objects, with --- between them", key)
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
