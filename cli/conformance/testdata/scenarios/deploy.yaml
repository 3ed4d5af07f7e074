- name: deploy-and-upgrade
  about: A second deploy changes one object, adds another and drops a third.
  quick: [zarf]
  script: |
    deploy
    use v2
    deploy
  files:
    values.yaml: "{extra: {old: yes}, image: 'web:1'}"
    v2/values.yaml: "{extra: {new: yes}, image: 'web:2', color: red}"

- name: deploy-block-scalar
  about: One template ends in a block scalar without a newline, and another in one with spaces.
  quick: [zarf]
  script: |
    deploy
  files:
    chart/templates/bare.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bare}\ndata:\n  text: |\n    last"
    chart/templates/spaces.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: spaces}\ndata:\n  text: |\n    last  \n"

- name: deploy-block-scalar-before-document
  about: A block scalar ends a document, and another document follows in the same template.
  script: |
    deploy
  files:
    chart/templates/two.yaml: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: first}\ndata:\n  text: |\n    last\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}\n"

- name: deploy-unchanged
  about: The same package is deployed twice.
  script: |
    deploy
    deploy

- name: deploy-take-turns
  about: 'With `serverSideApply: "true"`, the tools change one field in turn.'
  script: |
    deploy
    swap
    deploy
    swap
    deploy
    remove
  files:
    zarf.yaml: &serverSide |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components:
        - name: main
          required: true
          charts: [{name: app, namespace: "@NS@", version: 1.0.0, localPath: chart, valuesFiles: [values.yaml], serverSideApply: "true"}]

- name: deploy-changes-method
  about: A chart is applied client-side, then server-side, then client-side, and drops a field each time.
  quick: [zarf]
  script: |
    deploy
    use v2
    deploy
    use v3
    deploy
  files:
    zarf.yaml: &clientSide |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components:
        - name: main
          required: true
          charts: [{name: app, namespace: "@NS@", version: 1.0.0, localPath: chart, valuesFiles: [values.yaml], serverSideApply: "false"}]
    values.yaml: "data: {first: a, second: b}"
    v2/zarf.yaml: *serverSide
    v2/values.yaml: "{data: {second: b}, color: red}"
    v3/zarf.yaml: *clientSide
    v3/values.yaml: "color: green"

- name: deploy-conflict
  about: Somebody has edited a field of the chart's.
  quick: [zarf]
  script: |
    deploy
    kubectl patch configmap settings -p {"data":{"color":"edited"}}
    use v2
    ! deploy
    deploy --force-conflicts
  files:
    v2/values.yaml: "color: red"

- name: deploy-force-conflicts-client-side
  about: The flag --force-conflicts is given for a chart that is applied client-side.
  script: |
    deploy --force-conflicts
  files:
    zarf.yaml: *clientSide

- name: deploy-over-helm3
  about: A package takes over a release of Helm 3's.
  script: |
    helm3 install --set data.dropped=yes
    deploy
  files:
    values.yaml: "color: red"

- name: deploy-over-helm4
  about: A package takes over a release of Helm 4's, whose field manager is another.
  script: |
    helm4 install
    ! deploy
    deploy --force-conflicts
  files:
    values.yaml: "color: red"

- name: deploy-udp-beside-tcp
  about: A deploy adds UDP 53 beside TCP 53 in a Service.
  script: |
    deploy
    use v2
    deploy
  files:
    values.yaml: "ports: [{name: tcp, port: 53}]"
    v2/values.yaml: "ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]"

- name: deploy-misspelt-field
  about: An object has a field that its kind lacks.
  script: |
    ! deploy
  files:
    values.yaml: "ports: [{port: 80, targetPrt: 8080}]"

- name: deploy-failed-upgrade
  about: A failed upgrade is rolled back, and the next succeeds.
  quick: [zarf]
  script: |
    deploy
    use v2
    ! deploy
    use v3
    deploy
  files:
    v2/values.yaml: "{color: red, extra: {new: yes}, failAt: post-upgrade}"
    v3/values.yaml: "color: green"

- name: deploy-rejected-upgrade
  about: The API server rejects an object that an upgrade adds.
  script: |
    deploy
    use v2
    ! deploy
  files:
    v2/values.yaml: "{color: red, invalid: true}"

- name: deploy-failed-install
  about: A failed first install stays, and can be removed.
  script: |
    ! deploy
    remove
  files:
    values.yaml: "invalid: true"

- name: deploy-webhook-down
  about: A fail-closed webhook is down for the first 3 s.
  noHandover: true
  script: |
    webhook-down 3s
    ! deploy

- name: deploy-take-ownership
  about: An object that belongs to no release is taken over only under --take-ownership.
  script: |
    kubectl create configmap theirs --from-literal=color=blue --from-literal=note=mine
    ! deploy
    deploy --take-ownership
  files:
    values.yaml: "extra: {theirs: yes}"

- name: deploy-hooks-and-keep
  about: Hooks run with tokens replaced, and a removal leaves an object that has the policy `keep`.
  script: |
    deploy --set-variables WORD=hello
    remove
  files:
    values.yaml: "{extra: {data: keep}, hooks: {drain: {at: [pre-delete], policy: [hook-succeeded]}}}"
    chart/templates/token.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: token, annotations: {helm.sh/hook: post-install}}
      stringData: {word: "###ZARF_VAR_WORD###"}

- name: deploy-namespaces
  about: A chart has a Namespace, and an object in a namespace that nothing makes. A removal leaves both namespaces.
  script: |
    deploy
    remove
  files:
    chart/templates/namespaces.yaml: |
      apiVersion: v1
      kind: Namespace
      metadata: {name: "@NS@-listed", labels: {team: a}}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: away, namespace: "@NS@-implied"}

- name: deploy-connect-strings
  about: A Service offers a connect string.
  script: |
    deploy
  files:
    chart/templates/connect.yaml: |
      apiVersion: v1
      kind: Service
      metadata:
        name: ui
        labels: {zarf.dev/connect-name: ui}
        annotations: {zarf.dev/connect-description: The front page, zarf.dev/connect-url: /start}
      spec:
        ports: [{port: 80}]

- name: deploy-manifests
  about: Plain manifests and a kustomization have tokens, and braces that Helm must not evaluate.
  ownFlags: ["--set=UNKNOWN=###ZARF_VAR_UNKNOWN###"] # Zarf leaves a token that names nothing
  quick: [zarf]
  script: |
    deploy
    deploy --set-variables word=given
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      constants: [{name: TEAM, value: checkout}]
      variables: [{name: WORD, default: default}, {name: LINES, default: "a\nb", autoIndent: true}]
      components:
        - name: main
          required: true
          manifests: [{name: plain, namespace: "@NS@", files: [plain.yaml], kustomizations: [overlay]}]
    plain.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: plain}
      data:
        turn: "@TURN@"
        tokens: "###ZARF_VAR_WORD### ###ZARF_CONST_TEAM### ###ZARF_VAR_UNKNOWN###"
        braces: "{{ .Values.nothing }}"
        lines: |
          ###ZARF_VAR_LINES###
    overlay/kustomization.yaml: "{namePrefix: prod-, resources: [base.yaml]}"
    overlay/base.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}}"

- name: deploy-manifest-renamed
  about: A manifest entry is renamed, so its objects belong to another release of the package. Only decklog is given --prune.
  noHandover: true
  script: |
    deploy
    use v2
    ! deploy --prune
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components: [{name: main, required: true, manifests: [{name: old, namespace: "@NS@", files: [plain.yaml]}]}]
    v2/zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components: [{name: main, required: true, manifests: [{name: new, namespace: "@NS@", files: [plain.yaml]}]}]
    plain.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}"

- name: deploy-components
  about: Components are chosen by their defaults and by --components, and removed one by one.
  script: |
    deploy --components=optional,-default
    remove --components=optional
    swap
    remove
  files:
    zarf.yaml: &components |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components:
        - {name: main, required: true, charts: [{name: app, namespace: "@NS@", version: 1.0.0, localPath: chart}]}
        - {name: default, default: true, manifests: [{name: default, namespace: "@NS@", files: [default.yaml]}]}
        - {name: optional, manifests: [{name: optional, namespace: "@NS@", files: [optional.yaml]}]}
    default.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: default}}"
    optional.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: optional}}"

- name: deploy-component-dropped
  about: Version 2 drops a component, and the package is then removed.
  noHandover: true
  script: |
    deploy
    use v2
    deploy
    remove
  files:
    zarf.yaml: *components
    default.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: default}}"
    optional.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: optional}}"
    v2/zarf.yaml: *serverSide
    v2/values.yaml: "color: red"

- name: deploy-package-values
  about: Values files, variables and package values reach a chart in their order.
  script: |
    deploy --set-variables WORD=variable --values given.yaml --set-values app.set=1,app.flag=true
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      variables: [{name: WORD}]
      values: {files: [package.yaml]}
      components:
        - name: main
          required: true
          charts:
            - name: app
              namespace: "@NS@"
              version: 1.0.0
              localPath: chart
              valuesFiles: [values.yaml]
              variables: [{name: WORD, description: A word, path: show.variable}, {name: WORD, description: A word, path: show.package}]
              values: [{sourcePath: .app, targetPath: .show}]
    values.yaml: "show: {file: '###ZARF_VAR_WORD###', variable: file}"
    package.yaml: "app: {package: package, given: package}"
    given.yaml: "app: {given: given, set: given}"

- name: deploy-unused-variable
  about: A variable is given that nothing uses.
  script: |
    deploy --set-variables COLOUR=red
    prints COLOUR

- name: deploy-secret-left-out
  about: A secret that the first deploy was given is left out of the second.
  noHandover: true
  script: |
    deploy --set-variables DB_PASSWORD=opensesame
    deploy
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      variables: [{name: DB_PASSWORD, sensitive: true}]
      components:
        - name: main
          required: true
          actions: {onDeploy: {before: [{cmd: 'echo "password=$ZARF_VAR_DB_PASSWORD" >> log'}]}}
          charts: [{name: app, namespace: "@NS@", version: 1.0.0, localPath: chart}]

- name: deploy-health-check
  about: A chart with `noWait` is never ready, and a health check notices.
  script: |
    ! deploy --timeout 8s
    swap
    remove
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components:
        - name: main
          required: true
          charts: [{name: app, namespace: "@NS@", version: 1.0.0, localPath: chart, valuesFiles: [values.yaml], noWait: true}]
          healthChecks: [{apiVersion: apps/v1, kind: Deployment, namespace: "@NS@", name: web}]
    values.yaml: "image: never-ready"
