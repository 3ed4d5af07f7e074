package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// largeTemplate has about the objects of kube-prometheus-stack: rules and monitors, workloads with their accounts, and hooks.
const largeTemplate = `{{- range $i := until 48 }}
---
apiVersion: bench.example.test/v1
kind: Kind{{ mod $i 2 }}
metadata: {name: rule-{{ $i }}}
spec:
  {{- if eq $i 0 }}
  group1: {field0: {{ $.Values.note | default "none" | quote }} }
  {{- end }}
  group0:
  {{- range until 10 }}
    field{{ . }}: {{ repeat 8 (sha256sum (print $i .)) | quote }}
  {{- end }}
{{- end }}
{{- range $i := until 6 }}
{{- $name := print $.Release.Namespace "-" $i }}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }} }}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }} }, stringData: {config: {{ sha256sum $name | quote }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }, data: {dashboard: {{ repeat 4000 "x" }} }}
---
{apiVersion: v1, kind: Service, metadata: {name: {{ $name }} }, spec: {selector: {app: {{ $name }} }, ports: [{port: 80}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }} }
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }} }
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace }} }]
{{- if lt $i 3 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }} }
spec:
  selector: {matchLabels: {app: {{ $name }} }}
  template:
    metadata: {labels: {app: {{ $name }} }}
    spec: {containers: [{name: app, image: "example.test/ready:1"}]}
{{- end }}
{{- end }}
{{- range list "pre" "post" }}
{{- $annotations := toJson (dict "helm.sh/hook" (printf "%s-install,%[1]s-upgrade" .) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded") }}
{{- range $name := list (print . "-a") (print . "-b") (print . "-c") }}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }}, annotations: {{ $annotations }} }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ . }}, annotations: {{ $annotations }} }
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "example.test/ready:1"}]}}}
{{- end }}
`

// writeLargeChart writes a chart of 95 objects, with ten CRDs that have 4.5 MB together.
func writeLargeChart(dir string) error {
	files := map[string]string{"Chart.yaml": "{apiVersion: v2, name: large, version: 1.0.0}", "templates/all.yaml": largeTemplate}
	for i := range 10 {
		files[fmt.Sprintf("crds/%d.yaml", i)] = largeCRD(i)
	}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "templates"), 0o700), os.MkdirAll(filepath.Join(dir, "crds"), 0o700))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return err
}

func largeCRD(number int) string {
	var crd strings.Builder
	fmt.Fprintf(&crd, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind%[1]ds.bench.example.test}
spec:
  group: bench.example.test
  scope: Namespaced
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
`, number)
	indent, description := strings.Repeat(" ", 14), strings.Repeat("It says what the field is for. ", 7)
	for group := range 120 {
		fmt.Fprintf(&crd, "%sgroup%d:\n%[1]s  type: object\n%[1]s  properties:\n", indent, group)
		for field := range 12 {
			fmt.Fprintf(&crd, "%s    field%d:\n%[1]s      type: string\n%[1]s      description: %[3]s\n", indent, field, description)
		}
	}
	return crd.String()
}
