apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: app
          image: {{ .Values.image }}
          {{- if .Values.persistence }}
          volumeMounts: [{name: database, mountPath: /var/lib/database}]
      volumes:
        - name: database
          persistentVolumeClaim: {claimName: database}
          {{- end }}
