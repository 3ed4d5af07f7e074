{{/* The daemon's arguments for notifications. The format is always given, so that an empty URL is refused. */}}
{{- define "decklog.notify.args" }}
{{- with .Values.notify }}
{{- if .secret }}
- --notify-format={{ .format }}
{{- if .successes }}
- --notify-successes
{{- end }}
{{- if .caKey }}
- --notify-ca=/etc/decklog/notify/ca.crt
{{- end }}
{{- else if or .successes .caKey .proxy .proxyKey (ne .format "slack") }}
{{- fail "set notify.secret to the Secret that has the webhook's URL" }}
{{- end }}
{{- end }}
{{- end }}

{{- define "decklog.notify.env" }}
{{- with .Values.notify }}
{{- if .secret }}
- {name: DECKLOG_NOTIFY_URL, valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ quote .urlKey }}}}}
{{- if or .proxy .proxyKey }}
{{- if .proxyKey }}
- {name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ quote .proxyKey }}}}}
{{- else }}
- {name: HTTPS_PROXY, value: {{ quote .proxy }}}
{{- end }}
- {name: NO_PROXY, value: "$(KUBERNETES_SERVICE_HOST),.svc,.cluster.local"}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "decklog.notify.mounts" }}
{{- if .Values.notify.caKey }}
- {name: notify, mountPath: /etc/decklog/notify, readOnly: true}
{{- end }}
{{- end }}

{{- define "decklog.notify.volumes" }}
{{- with .Values.notify }}
{{- if .caKey }}
- {name: notify, secret: {secretName: {{ quote .secret }}, items: [{key: {{ quote .caKey }}, path: ca.crt}]}}
{{- end }}
{{- end }}
{{- end }}
