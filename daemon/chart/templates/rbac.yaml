{{- define "decklog.reading" }}
{{- range . }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [get, list, watch]}
{{- end }}
{{- end }}

{{- define "decklog.stateRules" }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, watch, create, update, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [decklog.dev], resources: [packages, packages/status], verbs: [get, list, watch, create, update, delete]}
{{- end }}

{{- define "decklog.releaseRules" }}
- {apiGroups: [""], resources: [secrets], verbs: [list, update{{ if .Values.observe.enabled }}, watch{{ end }}]}
{{- if .Values.observe.enabled }}{{ include "decklog.reading" .Values.observe.kinds }}{{ end }}
{{- if .Values.finish.enabled }}
- {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
{{- range .Values.finish.kinds }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [get, list, watch, create, update, patch, delete]}
{{- end }}
{{- end }}
{{- range .Values.extraRules }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "decklog.clusterRules" }}
# Its UID tells that this is the cluster which the runners reach by another address.
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [packages.decklog.dev]
  verbs: [get, list, watch{{ if .Values.crd.enabled }}, create, patch{{ end }}]
{{- if .Values.observe.enabled }}{{ include "decklog.reading" .Values.observe.clusterKinds }}{{ end }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "decklog.labels" . | nindent 4 }}
{{- include "decklog.grant" (dict "top" . "name" "cluster" "rules" (include "decklog.clusterRules" .)) }}
{{- include "decklog.grant" (dict "top" . "name" "state" "namespace" (required "set stateNamespace" .Values.stateNamespace) "rules" (include "decklog.stateRules" .)) }}
{{- range include "decklog.namespaces" . | splitList "," }}
{{- include "decklog.grant" (dict "top" $ "name" "releases" "namespace" . "rules" (include "decklog.releaseRules" $)) }}
{{- end }}
