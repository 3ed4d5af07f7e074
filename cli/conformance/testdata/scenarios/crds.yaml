- name: crd-and-resource
  about: A chart has a CRD in crds/ and a resource of that kind. An upgrade changes the resource and drops a field.
  script: |
    install --set widget.size=1,widget.old=yes
    install --set widget.size=2
  files:
    chart/crds/widgets.yaml: &crd |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.@NS@.example.com}
      spec:
        group: "@NS@.example.com"
        names: {kind: Widget, plural: widgets}
        scope: Namespaced
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    chart/templates/widget.yaml: &widget |
      apiVersion: "@NS@.example.com/v1"
      kind: Widget
      metadata: {name: first}
      spec: {{ toJson (.Values.widget | default dict) }}

- name: custom-resource-edited
  about: Somebody has edited a field of a custom resource that the upgrade does not change.
  script: |
    install --set widget.size=1
    kubectl patch widgets.@NS@.example.com first --type=merge -p {"spec":{"size":9}}
    install --set widget.size=1,color=red --force-conflicts
  files:
    chart/crds/widgets.yaml: *crd
    chart/templates/widget.yaml: *widget

- name: crd-added
  about: Version 2 adds a CRD to crds/, and a resource of that kind.
  noHandover: true
  script: |
    install
    use v2
    ! install
  files:
    v2/chart/crds/widgets.yaml: *crd
    v2/chart/templates/widget.yaml: *widget

- name: crd-changed
  about: Version 2 changes a CRD in crds/.
  script: |
    install
    use v2
    install --set color=red
  files:
    chart/crds/widgets.yaml: *crd
    v2/chart/crds/widgets.yaml: &changed |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.@NS@.example.com}
      spec:
        group: "@NS@.example.com"
        names: {kind: Widget, plural: widgets, listKind: WidgetList, singular: widget, categories: ["@NS@"]}
        scope: Namespaced
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}

- name: crd-drops-field
  about: A resource gains a field which the cluster's CRD lacks.
  noHandover: true
  script: |
    install --set widget.size=1
    !helm4 install --set widget.size=1,widget.added=1
  files:
    chart/crds/widgets.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.@NS@.example.com}
      spec:
        group: "@NS@.example.com"
        names: {kind: Widget, plural: widgets}
        scope: Namespaced
        versions:
          - name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
    chart/templates/widget.yaml: *widget

- name: crd-changed-on-install
  about: A CRD outlives an uninstall, and the next install has another version of it.
  script: |
    install
    uninstall
    use v2
    install
  files:
    chart/crds/widgets.yaml: *crd
    v2/chart/crds/widgets.yaml: *changed

- name: crd-of-somebody-else
  about: A CRD of crds/ exists, and somebody else manages a field in which it differs.
  script: |
    kubectl apply --server-side --field-manager=operator -f theirs.yaml
    !helm4 install
    install --force-conflicts --set color=red
  files:
    chart/crds/widgets.yaml: *changed
    theirs.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.@NS@.example.com}
      spec:
        group: "@NS@.example.com"
        names: {kind: Widget, plural: widgets, categories: [theirs]}
        scope: Namespaced
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}

- name: skip-crds
  about: No CRD is installed under --skip-crds.
  script: |
    install --skip-crds
    install --skip-crds --set color=red
  files:
    chart/crds/widgets.yaml: *crd

- name: crd-in-templates
  about: A CRD among the templates has a resource of somebody else's when the release is uninstalled.
  noHandover: true
  script: |
    install
    kubectl wait --for=condition=Established crd/widgets.@NS@.example.com
    kubectl create -f widget.yaml
    uninstall
  files:
    chart/templates/crd.yaml: *crd
    widget.yaml: "{apiVersion: '@NS@.example.com/v1', kind: Widget, metadata: {name: theirs}}"

- name: deploy-crd-added
  about: Version 2 of a package's chart adds a CRD to crds/, and a resource of that kind.
  noHandover: true
  script: |
    deploy
    use v2
    ! deploy
  files:
    v2/chart/crds/widgets.yaml: *crd
    v2/chart/templates/widget.yaml: *widget

- name: deploy-crd-changed
  about: Version 2 of a package's chart changes a CRD in crds/, and is deployed over version 1 and after its removal.
  script: |
    deploy
    use v2
    deploy
    remove
    deploy
  files:
    chart/crds/widgets.yaml: *crd
    chart/templates/widget.yaml: *widget
    v2/chart/crds/widgets.yaml: *changed
    v2/values.yaml: "color: red"

- name: deploy-fresh-capabilities
  about: A chart asks `with .Capabilities` for an API that an earlier chart of the package has added.
  script: |
    deploy
  files:
    zarf.yaml: |
      kind: ZarfPackageConfig
      metadata: {name: "@NS@", architecture: amd64}
      components:
        - name: main
          required: true
          charts:
            - {name: operator, namespace: "@NS@", version: 1.0.0, localPath: operator}
            - {name: app, namespace: "@NS@", version: 1.0.0, localPath: chart}
    operator/Chart.yaml: "{apiVersion: v2, name: operator, version: 1.0.0}"
    operator/templates/crd.yaml: *crd
    operator/templates/turn.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: operator}, data: {turn: '@TURN@'}}"
    chart/templates/served.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: served}
      data:
        widgets: "{{ with .Capabilities }}{{ .APIVersions.Has "@NS@.example.com/v1" }}{{ end }}"
