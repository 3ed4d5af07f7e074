{{- define "decklog.labels" -}}
app.kubernetes.io/name: decklog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The releases' namespaces, or nothing for all. This release is a package too, if decklog installs it. */}}
{{- define "decklog.namespaces" }}
{{- $given := .Values.releaseNamespaces }}
{{- if not $given }}
{{- fail "set releaseNamespaces to where the daemon may list and update every Secret, as in --set 'releaseNamespaces={shop,billing}', or --set releaseNamespaces=all for the whole cluster" }}
{{- else if kindIs "slice" $given }}{{ append $given .Release.Namespace | uniq | join "," }}
{{- end }}
{{- end }}

{{/* Grants .rules to the daemon in .namespace or, without one, in the cluster. */}}
{{- define "decklog.grant" }}
{{- $kind := ternary "Role" "ClusterRole" (not (empty .namespace)) }}
{{- $name := printf "%s-%s-%s" .top.Release.Namespace .top.Release.Name .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "decklog.labels" .top | nindent 4 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "decklog.labels" .top | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ quote .top.Release.Name }}, namespace: {{ quote .top.Release.Namespace }}}]
{{- end }}
