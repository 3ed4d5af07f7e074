{{- define "decklog.labels" -}}
app.kubernetes.io/name: decklog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Not empty if the daemon keeps the team's stream. An upgrade with --reuse-values may have no values for the team. */}}
{{- define "decklog.hostsStream" }}
{{- if dig "enabled" true (.Values.team | default dict) }}true{{ end }}
{{- end }}

{{/* The releases' namespaces, or nothing for all. This release is a package too, if decklog installs it. */}}
{{- define "decklog.namespaces" }}
{{- $given := .Values.releaseNamespaces }}
{{- if not $given }}
{{- fail "set releaseNamespaces to where the daemon may list and update every Secret, as in --set 'releaseNamespaces={shop,billing}', or --set releaseNamespaces=all for the whole cluster" }}
{{- else if kindIs "slice" $given }}{{ append $given .Release.Namespace | uniq | join "," }}
{{- end }}
{{- end }}

{{/* Grants .rules in .namespace or, without one, in the cluster: to .subjects if that is given, and otherwise to the daemon. */}}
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
{{- $subjects := list (dict "kind" "ServiceAccount" "name" .top.Release.Name "namespace" .top.Release.Namespace) }}
{{- if hasKey . "subjects" }}{{ $subjects = .subjects }}{{ end }}
{{- if $subjects }}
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
subjects:
  {{- range $subjects }}
  - {{ toJson (merge (dict) . (ternary (dict) (dict "apiGroup" "rbac.authorization.k8s.io") (eq .kind "ServiceAccount"))) }}
  {{- end }}
{{- end }}
{{- end }}
