# The chart brings its own class and volume, so that it needs no storage driver. The sandbox has none.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ .Release.Namespace }}-local
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: {{ .Release.Namespace }}-database
spec:
  storageClassName: {{ .Release.Namespace }}-local
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/{{ .Release.Namespace }}-database, type: DirectoryOrCreate}
