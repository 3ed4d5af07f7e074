{{- $nats := .Values.nats }}
{{- if and (not $nats.secret) (or $nats.tokenKey $nats.credentialsKey $nats.caKey $nats.certKey $nats.keyKey) }}
{{- fail "set nats.secret to the Secret that has those keys" }}
{{- end -}}
# A StatefulSet's pod keeps its host name, by which the history names the daemon, and never runs beside its replacement.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ quote .Release.Name }}
  labels: {{- include "decklog.labels" . | nindent 4 }}
spec:
  serviceName: {{ quote .Release.Name }}
  selector:
    matchLabels: {{- include "decklog.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "decklog.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      # The user is the image's, unless the cluster assigns one. OpenShift assigns a group for the volumes too, and refuses any other.
      securityContext:
        runAsNonRoot: true
        {{- if and .Values.fsGroup (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        fsGroup: {{ int64 .Values.fsGroup }}
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: daemon
          image: {{ required "set image to where you have pushed what `make image` builds" .Values.image | quote }}
          args:
            - daemon
            - --settle
            - --state-namespace={{ .Values.stateNamespace }}
            - --listen=:9464
            - --log-format=json
            {{- include "decklog.notify.args" . | indent 12 }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- if include "decklog.hostsStream" . }}
            - --team
            {{- end }}
            {{- if .Values.observe.enabled }}
            - --observe{{ with include "decklog.namespaces" . }}={{ . }}{{ end }}
            {{- end }}
            {{- if .Values.crd.enabled }}
            - --crd
            {{- end }}
          env:
            - {name: DECKLOG_HOME, value: /var/lib/decklog/home}
            {{- if dig "limits" "memory" "" (.Values.resources | default dict) }}
            # The collector then works harder near the limit, which it has no other way to know of.
            - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}
            {{- end }}
            {{- range $name, $value := dict "URL" $nats.url "DOMAIN" $nats.domain "MAX_BYTES" $nats.maxBytes "TLS_FIRST" $nats.tlsFirst }}
            {{- if $value }}
            - {name: DECKLOG_NATS_{{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- end }}
            {{- with $nats.tokenKey }}
            - {name: DECKLOG_NATS_TOKEN, valueFrom: {secretKeyRef: {name: {{ quote $nats.secret }}, key: {{ quote . }}}}}
            {{- end }}
            {{- range $name, $key := dict "CREDS" $nats.credentialsKey "CA" $nats.caKey "CERT" $nats.certKey "KEY" $nats.keyKey }}
            {{- if $key }}
            - {name: DECKLOG_NATS_{{ $name }}, value: {{ printf "/etc/decklog/nats/%s" $key | quote }}}
            {{- end }}
            {{- end }}
            {{- if .Values.signing.secret }}
            - {name: DECKLOG_SIGNING_KEY, value: {{ printf "/etc/decklog/signing/%s" .Values.signing.key | quote }}}
            {{- end }}
            {{- include "decklog.notify.env" . | indent 12 }}
          ports: [{name: http, containerPort: 9464}]
          # After an upgrade, a long ledger's state is derived again before the daemon listens.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: ledger, mountPath: /var/lib/decklog}
            - {name: tmp, mountPath: /tmp}
            {{- include "decklog.notify.mounts" . | indent 12 }}
            {{- range $name, $secret := dict "nats" $nats.secret "signing" .Values.signing.secret }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/decklog/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- include "decklog.notify.volumes" . | indent 8 }}
        {{- if not .Values.persistence.enabled }}
        - {name: ledger, emptyDir: {}}
        {{- end }}
        {{- range $name, $secret := dict "nats" $nats.secret "signing" .Values.signing.secret }}
        {{- if $secret }}
        - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}, defaultMode: 0440}}
        {{- end }}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: ledger}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.persistence.size }}}}
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
