package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"go.yaml.in/yaml/v3"
	"oras.land/oras-go/v2/content"
)

// manifestDigest returns the digest of the manifest that `zarf package publish` would write.
// Zarf's record names a package by it, even one that was never published.
func (c contents) manifestDigest() (string, error) {
	document, err := findV1alpha1(c.texts[definitionFile])
	if err != nil {
		return "", err
	}
	var config bytes.Buffer
	if err := writeJSON(&config, document.Content[0], "package"); err != nil {
		return "", entryError(definitionFile, withoutValues(err))
	}
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: content.NewDescriptorFromBytes("application/vnd.zarf.config.v1+json", config.Bytes()),
	}
	if manifest.Annotations, err = annotationsOf(document); err != nil {
		return "", entryError(definitionFile, withoutValues(err))
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		layer := c.files[name]
		layer.MediaType, layer.Annotations = "application/vnd.zarf.layer.v1.blob", map[string]string{ocispec.AnnotationTitle: name}
		manifest.Layers = append(manifest.Layers, layer)
	}
	slices.SortStableFunc(manifest.Layers, func(a, b ocispec.Descriptor) int { return cmp.Compare(a.Digest, b.Digest) })
	text, err := json.Marshal(manifest)
	return digest.FromBytes(text).String(), err
}

func annotationsOf(document *yaml.Node) (map[string]string, error) {
	var d struct {
		Metadata struct {
			Name, Description, URL, Authors, Documentation, Source, Vendor string
			Annotations                                                    map[string]string
		}
		Build struct{ Timestamp string }
	}
	if err := document.Decode(&d); err != nil {
		return nil, err
	}
	m := d.Metadata
	all := map[string]string{
		ocispec.AnnotationURL: m.URL, ocispec.AnnotationAuthors: m.Authors, ocispec.AnnotationDocumentation: m.Documentation,
		ocispec.AnnotationSource: m.Source, ocispec.AnnotationVendor: m.Vendor,
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	all[ocispec.AnnotationTitle], all[ocispec.AnnotationDescription] = m.Name, m.Description
	maps.Copy(all, m.Annotations)
	built, _ := time.Parse(time.RFC1123Z, d.Build.Timestamp) // Zarf too goes on with the zero time
	all[ocispec.AnnotationCreated] = built.UTC().Format(time.RFC3339)
	return all, nil
}

// Zarf writes a definition's keys in the same order in YAML and in JSON, but only its YAML leaves out
// empty mappings. keysOf lists the keys of the mappings that have such ones, which are marked with "!".
// After a colon stands the entry of this table that applies to a key's value, or to its items.
var keysOf = map[string]string{
	"package":   "apiVersion kind metadata! build! components:component constants variables values! documentation",
	"component": "name description default required only!:only group import! manifests charts dataInjections files images imageArchives repos scripts! actions!:actions healthChecks stateAccess",
	"only":      "localOS cluster! flavor",
	"actions":   "onCreate!:set onDeploy!:set onRemove!:set",
	"set":       "defaults!:defaults before after onSuccess onFailure",
	"defaults":  "mute maxTotalSeconds maxRetries dir env shell!",
}

// field is a key of a mapping with its value, and the entry of [keysOf] for that.
type field struct {
	key   string
	value *yaml.Node
	shape string
}

func fieldsOf(mapping *yaml.Node, shape string) (fields []field) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		fields = append(fields, field{key: pair[0].Value, value: pair[1]})
	}
	if shape == "" {
		return fields
	}
	var ordered []field
	for listed := range strings.FieldsSeq(keysOf[shape]) {
		key, inner, _ := strings.Cut(listed, ":")
		key, always := strings.CutSuffix(key, "!")
		if i := slices.IndexFunc(fields, func(m field) bool { return m.key == key }); i >= 0 {
			ordered = append(ordered, field{key, fields[i].value, inner})
		} else if always {
			ordered = append(ordered, field{key, &yaml.Node{Kind: yaml.MappingNode}, inner})
		}
	}
	return ordered
}

// writeJSON converts YAML, and keeps the order of its keys.
func writeJSON(out *bytes.Buffer, node *yaml.Node, shape string) error {
	var fields []field
	brackets := "{}"
	switch node.Kind {
	case yaml.MappingNode:
		fields = fieldsOf(node, shape)
	case yaml.SequenceNode:
		brackets = "[]"
		for _, item := range node.Content {
			fields = append(fields, field{value: item, shape: shape})
		}
	default:
		return writeScalar(out, node)
	}
	out.WriteByte(brackets[0])
	for i, m := range fields {
		if i > 0 {
			out.WriteByte(',')
		}
		if node.Kind == yaml.MappingNode {
			key, _ := json.Marshal(m.key) // a string always encodes
			out.Write(append(key, ':'))
		}
		if err := writeJSON(out, m.value, m.shape); err != nil {
			return err
		}
	}
	return out.WriteByte(brackets[1])
}

func writeScalar(out *bytes.Buffer, node *yaml.Node) error {
	if slices.Contains([]string{"!!bool", "!!int", "!!null"}, node.ShortTag()) {
		out.WriteString(node.Value)
		return nil
	}
	text, err := json.Marshal(node.Value)
	out.Write(text)
	return err
}
