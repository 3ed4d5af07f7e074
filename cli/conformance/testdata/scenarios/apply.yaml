- name: helm3-as-typed
  about: A Helm 3 command with one word changed, and no flag added.
  only: helm3
  asTyped: true
  noHandover: true
  script: |
    install

- name: take-turns
  about: The tools change one field in turn.
  quick: [helm4]
  script: |
    install
    swap
    install
    swap
    install

- name: conflict
  about: Somebody has edited a field of the chart's.
  quick: [helm4]
  script: |
    install
    kubectl patch configmap settings -p {"data":{"color":"edited"}}
    !helm4 install --set color=red
    install --set color=green --force-conflicts

- name: conflict-with-hook
  about: Somebody has edited a field of a chart that migrates a database before each upgrade.
  script: |
    install
    kubectl patch configmap settings -p {"data":{"color":"edited"}}
    !helm4 install --set color=red,hooks.migrate.at={pre-upgrade},hooks.migrate.image=migrate:1
    kubectl delete job migrate --ignore-not-found
    install --set color=green --force-conflicts

- name: conflict-with-scale
  about: The chart sets `replicas`, and somebody has scaled the Deployment.
  script: |
    install --set image=web:1,replicas=1
    kubectl scale deployment web --replicas=3
    !helm4 install --set image=web:2,replicas=1
    install --set image=web:3,replicas=1 --force-conflicts

- name: conflict-in-rollback
  about: Somebody has edited a field that a rollback would change.
  script: |
    install
    install --set color=red
    kubectl patch configmap settings -p {"data":{"color":"edited"}}
    !helm4 rollback
    swap
    install --set color=green --force-conflicts

- name: fields-of-others
  about: An upgrade leaves the fields that others added, and removes those that the chart dropped.
  script: |
    install --set data.dropped=yes
    kubectl patch configmap settings -p {"data":{"theirs":"yes"},"metadata":{"labels":{"team":"a"}}}
    install --set color=red

- name: shared-field
  about: The chart drops a field that another manager applies too.
  script: |
    install --set data.shared=yes
    kubectl apply --server-side --field-manager=operator -f shared.yaml
    install --set color=red
  files:
    shared.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {shared: 'yes'}}"

- name: new-object-then-change
  about: An object that an upgrade added is changed by the next.
  script: |
    install
    install --set extra.late=yes
    install --set extra.late=yes,color=red

- name: helm3-release-keeps-method
  about: A release that Helm 3 made stays client-side, and so overwrites an edit.
  only: helm4
  script: |
    helm3 install
    kubectl patch configmap settings -p {"data":{"color":"edited"}}
    install --set color=red

- name: client-side-to-server-side
  about: A release of Helm 3's changes to server-side apply, and drops a field then and another later.
  only: helm4
  quick: [helm4]
  script: |
    helm3 install --set data.first=yes,data.second=yes
    install --server-side=true --reset-values --set data.second=yes,color=red
    install --set color=green

- name: server-side-to-client-side
  about: A release changes to client-side apply and back, and drops a field each time.
  only: helm4
  script: |
    install --set data.first=yes,data.second=yes,data.third=yes
    install --server-side=false --set data.second=yes,data.third=yes,color=red
    install --set data.third=yes,color=green
    install --server-side=true --set color=black

- name: rollback-across-methods
  about: A rollback returns to a revision that was applied by the other method.
  only: helm4
  script: |
    install --server-side=false
    install --server-side=true --set color=red,data.late=yes
    rollback

- name: force-conflicts-client-side
  about: The flag --force-conflicts is given for a release that is applied client-side.
  only: helm4
  noHandover: true
  script: |
    install --server-side=false
    ! install --set color=red --force-conflicts

- name: udp-beside-tcp
  about: An upgrade adds UDP 53 beside TCP 53 in a Service.
  quick: [helm3]
  script: |
    install --set-json ports=[{"name":"tcp","port":53}]
    install --set-json ports=[{"name":"tcp","port":53},{"name":"udp","port":53,"protocol":"UDP"}]

- name: misspelt-field
  about: An object has a field that its kind lacks.
  script: |
    !helm4 install --set-json ports=[{"port":80,"targetPrt":8080}]

- name: misspelt-field-unvalidated
  about: The same, with --disable-openapi-validation.
  script: |
    !helm4 install --set-json ports=[{"port":80,"targetPrt":8080}] --disable-openapi-validation

- name: duplicate-env
  about: A container has one variable twice.
  script: |
    !helm4 install --set image=web:1 --set-json env=[{"name":"A","value":"1"},{"name":"A","value":"2"}]

- name: env-value-to-reference
  about: A variable changes from a value to a reference, and another goes.
  script: |
    install --set image=web:1 --set-json env=[{"name":"A","value":"1"},{"name":"B","value":"2"}]
    install --set image=web:1 --set-json env=[{"name":"A","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}]

- name: password-made-once
  about: A Secret has a key only in the install, and the other tool upgrades it.
  script: |
    install
  files:
    chart/templates/secret.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: login}
      stringData: { {{ if .Release.IsInstall }}password: opensesame{{ end }} }

- name: string-data
  about: A key goes from a Secret's `stringData`.
  script: |
    install --set secret.user=ann,secret.password=opensesame
    install --set secret.user=bob
  files:
    chart/templates/secret.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: login}
      stringData: {{ toJson .Values.secret }}

- name: list-kind
  about: A template renders a List.
  script: |
    install
    install --set color=red
  files:
    chart/templates/list.yaml: |
      apiVersion: v1
      kind: List
      items:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {color: {{ .Values.color }}}}
