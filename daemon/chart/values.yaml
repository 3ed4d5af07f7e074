# Where you have pushed what `make image` builds, with its tag or digest.
image: ""
imagePullSecrets: []

# What the whole team's tables call this cluster. Left empty, it is the name of the context that people deploy with.
clusterName: ""

# The namespace of the package secrets. It has to exist.
stateNamespace: zarf

# The namespaces of the packages' releases. Helm keeps its records in Secrets, so the daemon
# may list and update all Secrets in these, and in its own. Name them, or write `all` in place
# of the list to grant that in the whole cluster.
releaseNamespaces: []

# The rights to carry out the failure policy of a runner that has died, and to go on with its removal, in the releases' namespaces.
# Without them, the daemon only marks the runner's revision failed, and `decklog status` says who has to do the rest.
finish:
  enabled: true
  # The kinds that the daemon may then read, write and delete. It leaves the work to a person if a chart has any other.
  kinds:
    - {apiGroups: [""], resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]}
    - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets]}
    - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
    - {apiGroups: [batch], resources: [cronjobs, jobs]}
    - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets]}

# --team: keep the team's history on the volume, where commands without --nats find it.
team:
  enabled: true
  # Who may publish and read, and who may only read, as a RoleBinding's subjects:
  #   - {kind: ServiceAccount, name: deployer, namespace: shop}
  #   - {kind: Group, name: auditors}
  # Whoever may get Secrets in the state namespace and forward a port to the pod, as an administrator may, needs no entry.
  publishers: []
  readers: []

# --observe: record other tools' releases and the packages' drift, in the releases' namespaces.
observe:
  enabled: false
  # The kinds that the daemon may read to find drift. Add those that your charts make.
  kinds:
    - {apiGroups: [""], resources: [configmaps, persistentvolumeclaims, secrets, serviceaccounts, services]}
    - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets]}
    - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
    - {apiGroups: [batch], resources: [cronjobs, jobs]}
    - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets]}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings]}
  # The same for kinds that are in no namespace.
  clusterKinds:
    - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]}
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings]}

# --crd: install packages.decklog.dev, and give each package a Package.
crd:
  enabled: false

# More RBAC rules for the releases' namespaces. The removal that a deleted Package asks for needs them.
extraRules: []

# A Service for /metrics, and the annotations by which Prometheus finds it.
metrics:
  enabled: false

nats:
  # A server for many clusters. The daemon copies the team's history there, and forwards what arrives later.
  url: ""
  # The JetStream domain of the stream, if the server is a leaf node.
  domain: ""
  # The size of the stream, such as 1Gi, if it has to be created. Some accounts require one.
  maxBytes: ""
  # For a server that wants the TLS handshake first.
  tlsFirst: false
  # A Secret, and those of its keys that you use.
  secret: ""
  tokenKey: ""
  credentialsKey: ""
  # The authorities to trust, in place of the image's.
  caKey: ""
  certKey: ""
  keyKey: ""

# --notify: post failures, interruptions and drift to a webhook.
notify:
  # The Secret that has the webhook's URL, and its key. Without a Secret, nothing is posted.
  secret: ""
  urlKey: url
  # slack, which Mattermost and others take too, or cloudevents.
  format: slack
  # Also post each successful operation that changed something.
  successes: false
  # A key of that Secret with authorities to trust, beside the image's.
  caKey: ""
  # The proxy for an https webhook, or the key of that Secret which has it, if it holds a password.
  proxy: ""
  proxyKey: ""

# A Secret with a private SSH key, which signs the daemon's events.
signing:
  secret: ""
  key: ssh-privatekey

# The volume of the daemon's ledger and the team's history, which may take half of it. Without one, both go with the pod.
persistence:
  enabled: true
  size: 1Gi
  # Left empty, it is the cluster's default.
  storageClass: ""

# The group that may write to the volume and read the Secrets. It is left out on OpenShift, which assigns one, and if it is null.
fsGroup: 65532

resources:
  requests: {cpu: 10m, memory: 96Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
