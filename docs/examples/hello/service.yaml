apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    zarf.dev/connect-name: hello
spec:
  selector: {app: web}
  ports: [{port: 80}]
