{{- if .Values.persistence }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: database
spec:
  storageClassName: {{ .Release.Namespace }}-local
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
{{- end }}
