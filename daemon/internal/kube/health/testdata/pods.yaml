# Each NAME.jsonl here is what Kubernetes 1.34.3 with containerd 1.6 said of the pod of that name. To record them again:
#   make e2e-node E2E_FLAGS='-run NodeRecords -node.record 70s'
---
apiVersion: v1
kind: Pod
metadata: {name: healthy}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: missing-image}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:none", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: invalid-name}
spec:
  containers: [{name: main, image: "Web:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: never-pull}
spec:
  containers: [{name: main, image: "localhost:5000/web:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], imagePullPolicy: Never}]
---
apiVersion: v1
kind: Pod
metadata: {name: registry-down}
spec:
  imagePullSecrets: [{name: login}]
  containers: [{name: main, image: "127.0.0.1:1/web:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: crashes}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "exit 1"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: crashes-later}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "sleep 3; exit 1"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: exits-with-zero}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "exit 0"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-command}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [nothing]}]
---
apiVersion: v1
kind: Pod
metadata: {name: init-crashes}
spec:
  initContainers: [{name: setup, image: "localhost:5000/busybox:1", command: ["false"]}]
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: fails}
spec:
  restartPolicy: Never
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "exit 3"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: completes}
spec:
  restartPolicy: Never
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "exit 0"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: wrong-port}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], readinessProbe: {httpGet: {port: 81}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: failing-probe}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], readinessProbe: {exec: {command: [sh, -c, "echo no database; false"]}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: missing-config}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], envFrom: [{secretRef: {name: main-config}}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: missing-volume}
spec:
  volumes: [{name: data, secret: {secretName: tls}}]
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: too-large}
spec:
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "trap exit TERM; sleep 9999 & wait"], resources: {requests: {cpu: 1000}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: evicted}
spec:
  volumes: [{name: data, emptyDir: {sizeLimit: 1Mi}}]
  containers: [{name: main, image: "localhost:5000/busybox:1", command: [sh, -c, "dd if=/dev/zero of=/data/file bs=1M count=2; sleep 9999"], volumeMounts: [{name: data, mountPath: /data}]}]
