# The base chart writes .Values.show into the ConfigMap "settings".

- name: two-documents
  about: A values file has two YAML documents.
  quick: [helm4]
  script: |
    install -f two.yaml
  files:
    two.yaml: &two |
      show: {first: 1, both: first}
      ---
      show: {second: 2, both: second}

- name: two-documents-in-chart
  about: The chart's own values.yaml has two YAML documents.
  script: |
    install
  files:
    chart/values.yaml: *two

- name: files-merge
  about: Later files win, maps merge, and lists and scalars are replaced. A file may be empty.
  script: |
    install -f a.yaml -f empty.yaml,b.yaml
  files:
    chart/values.yaml: "show: {map: {chart: 1}, list: [chart], scalar: chart, toMap: 1, toScalar: {a: 1}}"
    a.yaml: "show: {map: {a: 1, both: a}, list: [a, a], scalar: a, toMap: {a: 1}}"
    empty.yaml: "# nothing"
    b.yaml: "show: {map: {b: 1, both: b}, list: [b], toScalar: 1}"

- name: set-precedence
  about: The kinds of --set have an order of their own, whatever their order on the command line.
  script: |
    install --set-literal show.a=literal --set-file show.a=text,show.b=text --set-string show.b=string,show.c=string --set show.c=set,show.d=set --set-json show.d="json",show.e="json" -f a.yaml
  files:
    text: from a file
    a.yaml: "show: {e: file, f: file}"

- name: set-syntax
  about: The flag --set reads types, lists, indexes and escapes.
  script: |
    install --set show.int=1,show.big=12345678901234567,show.zero=007,show.float=1.5,show.bool=true,show.empty=,show.list={a,b},show.at[1].x=y,show.dot\.ted=a\,b --set-string show.text=true

- name: set-json-object
  about: The flag --set-json is given a whole object.
  noHandover: true
  script: |
    !helm3 install --set-json {"show":{"a":[1,2]}}

- name: yaml-types
  about: A values file has anchors, large numbers and words that YAML 1.1 takes for booleans.
  script: |
    install -f types.yaml
    install --reuse-values --set color=red
  files:
    types.yaml: |
      base: &base {a: 1}
      show: {merged: {<<: *base, b: 2}, big: 12345678901234567, octal: 0755, word: no, date: 2026-01-02, version: 1.10}
      data: {million: 1000000, float: 2.0}

- name: null-removes-default
  about: A null removes a default, from a file or from --set. One for which there is no default stays.
  quick: [helm3]
  script: |
    install -f null.yaml --set show.set=null
  files:
    chart/values.yaml: "show: {file: 1, set: 1, nested: {gone: 1, stays: 1}, map: {a: 1}}"
    null.yaml: "show: {file: null, nested: {gone: null}, map: null, unknown: null}"

- name: null-in-chart-defaults
  about: The chart's own values.yaml has nulls.
  script: |
    install
    install --set show.other=1
  files:
    chart/values.yaml: "show: {unset: null, nested: {unset: null}, empty: {}}"

- name: null-then-value
  about: One file sets a null, and a later one a map in its place.
  script: |
    install -f a.yaml -f b.yaml
  files:
    chart/values.yaml: "show: {map: {chart: 1}}"
    a.yaml: "show: {map: null}"
    b.yaml: "show: {map: {b: 1}}"

- name: no-values-given
  about: An upgrade without values reuses the last ones, and one with any value does not.
  quick: [helm3]
  script: |
    install --set show.first=1
    use v2
    install
    install --set show.second=2
  files: &versions
    chart/values.yaml: "show: {default: 1, dropped: 1}"
    v2/chart/values.yaml: "show: {default: 2, added: 2}"
    v2/chart/Chart.yaml: "{apiVersion: v2, name: app, version: 2.0.0}"

- name: empty-values-file
  about: An upgrade with an empty values file counts as one without values.
  script: |
    install --set show.first=1
    use v2
    install -f values.yaml
  files: *versions

- name: reset-values
  about: The flag --reset-values drops the last values, and beats --reuse-values.
  script: |
    install --set show.first=1
    install --reset-values
    install --set show.first=1
    install --reset-values --reuse-values --set show.second=2
  files: *versions

- name: reuse-values
  about: The flag --reuse-values keeps the last values, and the old chart's defaults too.
  script: |
    install --set show.first=1
    use v2
    install --reuse-values --set show.second=2
  files: *versions

- name: reset-then-reuse-values
  about: The flag --reset-then-reuse-values keeps the last values over the new chart's defaults.
  script: |
    install --set show.first=1
    use v2
    install --reset-then-reuse-values --set show.second=2
  files: *versions

- name: reuse-values-with-null
  about: A null is given for a reused value, and for a default.
  script: |
    install --set show.first=1,show.second=2
    install --reuse-values --set show.first=null,show.default=null,color=red
    install --reset-then-reuse-values --set show.second=null,color=green
  files: *versions

- name: reuse-values-after-failure
  about: The values that are reused are those of the last deployed revision, not of a failed one.
  script: |
    install --set show.good=1
    ! install --set show.bad=1,invalid=true
    install --reuse-values --set color=red

- name: subchart-values
  about: A parent and the user override a subchart's values, and globals reach it.
  script: |
    install --set sub.show.user=user,global.user=user
  files: &subchart
    chart/values.yaml: "{sub: {show: {parent: parent}}, global: {both: parent}}"
    chart/Chart.yaml: |
      apiVersion: v2
      name: app
      version: 1.0.0
      dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]
    chart/charts/sub/Chart.yaml: "{apiVersion: v2, name: sub, version: 1.0.0}"
    chart/charts/sub/values.yaml: "{show: {own: sub, parent: sub, user: sub}, global: {both: sub, own: sub}, exports: {data: {show: {exported: 1}}}}"
    chart/charts/sub/templates/NOTES.txt: Notes of the subchart.
    chart/charts/sub/templates/show.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Chart.Name }}}
      data: {show: {{ toJson .Values.show | quote }}, global: {{ toJson .Values.global | quote }}}

- name: subchart-null
  about: The user removes a subchart's default, one that the parent overrides, and a global.
  script: |
    install --set sub.show.own=null,sub.show.parent=null,global.both=null
  files: *subchart

- name: subchart-null-in-parent
  about: The parent's values.yaml removes a subchart's default.
  script: |
    install
  files: &nullInParent
    <<: *subchart
    chart/values.yaml: "sub: {show: {own: null}}"

- name: subchart-condition
  about: A subchart is switched off, stays off under --reuse-values, and is switched on again.
  script: |
    install
    install --set sub.enabled=false
    install --reuse-values --set color=red
    install --reuse-values --set sub.enabled=true
  files: *subchart

- name: subchart-alias-tags-imports
  about: One subchart is used under two aliases, with a tag and with import-values.
  script: |
    install --set tags.optional=false,first.show.user=first
    install --set tags.optional=true
  files:
    <<: *subchart
    chart/values.yaml: "{}"
    chart/Chart.yaml: |
      apiVersion: v2
      name: app
      version: 1.0.0
      dependencies:
        - {name: sub, version: 1.0.0, alias: first, import-values: [data, {child: show, parent: show.imported}]}
        - {name: sub, version: 1.0.0, alias: second, tags: [optional]}

- name: subchart-notes
  about: A subchart's notes are rendered only under --render-subchart-notes.
  script: |
    install
    prints Notes of the subchart.
    install --render-subchart-notes --set color=red
    prints Notes of the subchart.
  files: *subchart

- name: values-schema
  about: Values that the chart's schema rejects pass only under --skip-schema-validation.
  script: |
    ! install --set color=7x
    install --set color=7x --skip-schema-validation
  files:
    chart/values.schema.json: '{"properties": {"color": {"pattern": "^[a-z]+$"}}}'

- name: deploy-two-documents
  about: A chart's values file in a package has two YAML documents.
  script: |
    deploy
  files:
    values.yaml: *two

- name: deploy-values-not-reused
  about: A package's values remove a default, and the next version has no values.
  script: |
    deploy
    use v2
    deploy
  files:
    <<: *versions
    values.yaml: "show: {first: 1, default: null}"
    v2/values.yaml: "{}"

- name: deploy-null-in-chart-defaults
  about: The values.yaml of a package's chart has nulls.
  script: |
    deploy
  files:
    chart/values.yaml: "show: {unset: null, nested: {unset: null}, empty: {}}"

- name: deploy-subchart-null-in-parent
  about: The values.yaml of a package's chart removes a subchart's default.
  script: |
    deploy
  files: *nullInParent

- name: deploy-subchart-null
  about: A package's values remove a subchart's default, one that the parent overrides, and a global.
  script: |
    deploy
  files:
    <<: *subchart
    values.yaml: "{sub: {show: {own: null, parent: null}}, global: {both: null}}"

- name: values-of-another-tool
  about: An upgrade gives other values than Helm gave the release.
  noHandover: true
  script: |
    helm3 install --set data.theirs=yes
    install --set color=red
    install --reset-values --set color=green
