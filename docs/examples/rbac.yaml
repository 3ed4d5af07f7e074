# What decklog needs to deploy into the namespace "shop", with its records in "zarf".
# Both namespaces must exist. docs/reference/permissions.md says what each rule is for.
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: decklog-state, namespace: zarf}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, watch, create, update, delete]}
  # Optional: the team's history, if the daemon's chart is the release "decklog" in this namespace.
  - {apiGroups: [""], resources: [pods/portforward], resourceNames: [decklog-0], verbs: [create, get]}
  # Optional: Kubernetes Events, and the Package resource.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [decklog.dev], resources: [packages, packages/status], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: decklog-releases, namespace: shop}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, create, update, delete]}
  # Replace these two with the kinds that your charts make.
  - {apiGroups: [""], resources: [configmaps, secrets, services], verbs: &manage [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps, batch], resources: [deployments, jobs], verbs: *manage}
  # Optional: telling that a custom resource which a chart drops owns no stored data.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  # Optional: naming pods in trouble, and showing logs.
  - {apiGroups: ["", apps], resources: [pods, events, replicasets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: decklog-state, namespace: zarf}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: decklog-state}
subjects: [{kind: ServiceAccount, name: deployer, namespace: shop}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: decklog-releases, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: decklog-releases}
subjects: [{kind: ServiceAccount, name: deployer, namespace: shop}]
