- name: install-and-upgrade
  about: An upgrade changes one object, adds another and drops a third.
  quick: [helm4]
  script: |
    install --set extra.old=yes,image=web:1
    install --set extra.new=yes,image=web:2,color=red

- name: unchanged
  about: The same command runs twice.
  script: |
    install --set hooks.migrate.at={pre-upgrade},hooks.migrate.policy={hook-succeeded}
    install --set hooks.migrate.at={pre-upgrade},hooks.migrate.policy={hook-succeeded}

- name: empty-annotations
  about: A template renders `annotations:` with nothing under it, and the same command runs twice.
  script: |
    install
    install
  files:
    chart/templates/service.yaml: |
      apiVersion: v1
      kind: Service
      metadata:
        name: metrics
        annotations:
      spec:
        ports: [{port: 8080}]

- name: deleted-by-hand
  about: An upgrade with the same values makes again what somebody has deleted.
  script: |
    install --set extra.cache=yes
    kubectl delete configmap cache
    install --set extra.cache=yes

- name: rollback
  about: A rollback brings back an object and values, and the next upgrade without values reuses those.
  quick: [helm3, helm4]
  script: |
    install --set extra.old=yes,color=green
    install --set extra.new=yes,color=red
    rollback
    swap
    install

- name: rollback-to-revision
  about: A rollback goes back two revisions.
  script: |
    install --set color=one
    install --set color=two
    install --set color=three
    rollback 1

- name: rollback-after-failure
  about: A rollback ends a failed upgrade.
  script: |
    install
    ! install --set color=red,failAt=post-upgrade
    rollback

- name: uninstall-and-install
  about: A release that was uninstalled begins again at revision 1.
  script: |
    install --set image=web:1
    uninstall
    install --set color=red

- name: uninstall-nothing
  about: There is no such release.
  script: |
    ! uninstall

- name: failed-install-then-retry
  about: A first install is rejected by the API server, and the retry is an upgrade.
  script: |
    ! install --set invalid=true
    install --set color=red

- name: failed-upgrade-then-retry
  about: An upgrade is rejected halfway, and the retry succeeds.
  quick: [helm3]
  script: |
    install
    ! install --set color=red,invalid=true
    install --set color=green

- name: failed-upgrade-adds-object
  about: Only a failed revision has an object.
  script: |
    install
    ! install --set extra.stray=yes,invalid=true
    install --set color=green

- name: failed-upgrade-adds-field
  about: Only a failed revision has a field.
  script: |
    install
    ! install --set data.stray=yes,failAt=post-upgrade
    install --set color=green

- name: failed-upgrade-drops-replicas
  about: An upgrade that drops `replicas` fails, an autoscaler scales to 3, and the upgrade is tried again.
  script: |
    install --set image=web:1,replicas=2
    ! install --set image=web:2,failAt=post-upgrade
    kubectl scale deployment web --replicas=3
    install --set image=web:2

- name: uninstall-after-failure
  about: A release whose last upgrade failed before it dropped an object is uninstalled.
  noHandover: true
  script: |
    install --set extra.old=yes
    ! install --set failAt=pre-upgrade
    uninstall

- name: immutable-field
  about: An upgrade changes a field that cannot be changed.
  script: |
    install
    ! install --set color=red
  files:
    chart/templates/frozen.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: frozen}
      immutable: true
      data: {color: {{ .Values.color }}}

- name: webhook-down
  about: A fail-closed webhook is down for the first 3 s.
  noHandover: true
  script: |
    webhook-down 3s
    ! install

- name: keep-on-upgrade
  about: An upgrade drops an object that has the policy `keep`.
  script: |
    install --set extra.data=keep
    install --set color=red

- name: keep-on-uninstall
  about: An uninstall leaves an object that has the policy `keep`, and the next install adopts it.
  quick: [helm3]
  script: |
    install --set extra.data=keep
    uninstall
    install --set extra.data=keep,color=red

- name: keep-added-by-hand
  about: Somebody gives a live object the policy `keep` before an upgrade drops it, and another before the uninstall.
  noHandover: true
  script: |
    install --set extra.first=yes,extra.second=yes
    kubectl annotate configmap first second helm.sh/resource-policy=keep
    install --set extra.second=yes
    uninstall

- name: foreign-object
  about: The chart has an object that exists and belongs to no release.
  script: |
    kubectl create configmap theirs --from-literal=color=theirs
    ! install --set extra.theirs=yes
    install
    ! install --set extra.theirs=yes

- name: adopt-by-annotations
  about: An object that carries the release's annotations and label is adopted.
  script: |
    kubectl create configmap theirs --from-literal=color=blue --from-literal=note=mine
    kubectl annotate configmap theirs meta.helm.sh/release-name=app meta.helm.sh/release-namespace=@NS@
    kubectl label configmap theirs app.kubernetes.io/managed-by=Helm
    install --set extra.theirs=yes

- name: take-ownership
  about: An install and an upgrade each take over an object.
  script: |
    kubectl create configmap first --from-literal=color=blue --from-literal=note=mine
    kubectl create configmap second --from-literal=color=blue
    install --set extra.first=yes --take-ownership
    install --set extra.first=yes,extra.second=yes --take-ownership

- name: given-to-another-release
  about: An object that now belongs to another release is dropped from the chart.
  script: |
    install --set extra.moved=yes
    kubectl annotate configmap moved meta.helm.sh/release-name=other --overwrite
    install --set color=red

- name: cluster-scoped-and-other-namespace
  about: A chart has a ClusterRole, a Namespace and an object in that.
  noHandover: true
  script: |
    install
    uninstall
  files:
    chart/templates/wide.yaml: |
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: "@NS@"}
      ---
      apiVersion: v1
      kind: Namespace
      metadata: {name: "@NS@-other"}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: away, namespace: "@NS@-other"}

- name: claim-dropped
  about: An upgrade drops a claim, and an uninstall follows.
  noHandover: true
  script: |
    install --set claim=yes
    install --set color=red
    uninstall
  files:
    chart/templates/claim.yaml: |
      {{- if .Values.claim }}
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      {{- end }}
