{{- if include "decklog.hostsStream" . }}
{{- $team := .Values.team | default dict }}
{{- $pod := printf "%s-0" .Release.Name }}
{{- range $secret := list "decklog-stream" "decklog-stream-reader" }}
---
# Commands find the team's stream by this Secret. The daemon adds its port and a token, which it keeps on its volume.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ quote $.Values.stateNamespace }}
  labels: {{- include "decklog.labels" $ | nindent 4 }}
  annotations:
    decklog.dev/namespace: {{ quote $.Release.Namespace }}
    decklog.dev/pod: {{ quote $pod }}
    {{- if not $.Values.persistence.enabled }}
    decklog.dev/volatile: "true"
    {{- end }}
type: Opaque
{{- end }}

{{- range $role := list (list "publisher" "decklog-stream" $team.publishers) (list "reader" "decklog-stream-reader" $team.readers) }}
{{- $name := index $role 0 }}
{{- $subjects := index $role 2 }}
{{- /* The daemon's own account reads the history for the commands that `kubectl exec` runs in its pod. */}}
{{- if eq $name "publisher" }}
{{- $subjects = prepend ($subjects | default list) (dict "kind" "ServiceAccount" "name" $.Release.Name "namespace" $.Release.Namespace) }}
{{- end }}
{{- $token := printf "- {apiGroups: [\"\"], resources: [secrets], resourceNames: [%s], verbs: [get]}" (index $role 1) }}
{{- include "decklog.grant" (dict "top" $ "subjects" $subjects "name" (print $name "-token") "namespace" $.Values.stateNamespace "rules" $token) }}
{{- /* A port-forward that a proxy lets through only as a WebSocket starts with a GET. */}}
{{- $forward := printf "- {apiGroups: [\"\"], resources: [pods/portforward], resourceNames: [%q], verbs: [create, get]}" $pod }}
{{- include "decklog.grant" (dict "top" $ "subjects" $subjects "name" (print $name "-forward") "namespace" $.Release.Namespace "rules" $forward) }}
{{- end }}
{{- end }}
