package main

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// source is a package whose components each have the same chart.
type source struct {
	// manifest is the chart's template, and values a file that the package gives it.
	manifest, values string
	// variables is the definition's list of them.
	variables string
	// moreComponents is the number beyond the first.
	moreComponents int
	// resource is set if the manifest is one object, named app, which can be applied as it is. It has a verb for the namespace.
	resource string
}

// generate returns a source of a size. Two editions of it differ in each part that grows.
type generate func(size int, edition string) source

const (
	configMaps    = "/api/v1/namespaces/%s/configmaps"
	appConfigMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n"
	valuesDigest  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {sum: x{{ toJson .Values | sha256sum }} }\n"
	appDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 0
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
      - name: app
        image: example.test/ready:1
        env:
`
)

// numbered repeats a text, with the number of each repetition for %[1]d, and for %[2]s a word that differs by that and by edition.
func numbered(times int, edition, format string) string {
	var text strings.Builder
	for i := range times {
		sum := sha256.Sum256(fmt.Append(nil, edition, i))
		fmt.Fprintf(&text, format, i, base64.StdEncoding.EncodeToString(append([]byte("w"), sum[:11]...)))
	}
	return text.String()
}

func manyConfigMaps(size int, edition string) source {
	return source{manifest: numbered(size, edition, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: app-%[1]d}\ndata: {word: %[2]s}\n")}
}

func configMapKeys(size int, edition string) source {
	return source{manifest: appConfigMap + numbered(size, edition, "  key-%[1]d: %[2]s\n"), resource: configMaps}
}

func secretKeys(size int, edition string) source {
	const head = "apiVersion: v1\nkind: Secret\nmetadata: {name: app}\ndata:\n"
	return source{manifest: head + numbered(size, edition, "  key-%[1]d: %[2]s\n"), resource: "/api/v1/namespaces/%s/secrets"}
}

func envItems(size int, edition string) source {
	env := numbered(size, edition, "        - {name: SETTING_%[1]d, value: %[2]s}\n")
	return source{manifest: appDeployment + env, resource: "/apis/apps/v1/namespaces/%s/deployments"}
}

func textLines(size int, edition string) source {
	text := numbered(size/2, edition, "    [section %[1]d]\n    word = %[2]s\n")
	return source{manifest: appConfigMap + "  settings.ini: |\n" + text, resource: configMaps}
}

// mixedValues has flat keys, keys that suggest a secret, and a list, a third of each.
func mixedValues(size int, edition string) source {
	return source{manifest: valuesDigest, values: numbered(size/3, edition+"a", "setting%[1]d: %[2]s\n") +
		numbered(size/3, edition+"b", "user%[1]dPassword: %[2]s\n") +
		"hosts:\n" + numbered(size/3, edition+"c", "- {name: host-%[1]d, alias: %[2]s}\n")}
}

func nestedValues(size int, edition string) source {
	return source{manifest: valuesDigest, values: numbered(size, edition, "{word: %[2]s, level%[1]d: ") + "end" + strings.Repeat("}", size)}
}

func manyVariables(size int, edition string) source {
	return source{
		manifest:  appConfigMap + numbered(size, edition, "  key-%[1]d: '###ZARF_VAR_WORD_%[1]d###'\n"),
		variables: numbered(size, edition, "- {name: WORD_%[1]d, default: %[2]s}\n"),
	}
}

func manyComponents(size int, edition string) source {
	manifest := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata: {edition: " + edition + "}\n"
	return source{manifest: manifest, moreComponents: size - 1}
}

// write puts the source in a workspace's folder.
func (src source) write(s *workspace) error {
	component := "- {name: app-%[1]d, required: true, charts: [{name: app-%[1]d, namespace: " + s.ns + ", version: 1.0.0, localPath: chart, valuesFiles: [values.yaml]}]}\n"
	definition := "kind: ZarfPackageConfig\nmetadata: {name: " + benchPackage + "}\nvariables:\n" + src.variables + "components:\n" + numbered(1+src.moreComponents, "", component)
	var errs []error
	for name, content := range map[string]string{"zarf.yaml": definition, "values.yaml": src.values, "chart/templates/app.yaml": src.manifest} {
		errs = append(errs, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	return errors.Join(errs...)
}
