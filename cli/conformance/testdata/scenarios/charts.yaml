- name: helm4-functions
  about: A chart calls the functions that are new in Helm 4.
  noHandover: true
  script: |
    !helm3 install
  files:
    chart/templates/functions.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: functions}
      data:
        yaml: {{ mustToYaml .Values | quote }}
        json: {{ mustToJson .Values | quote }}
        toml: {{ mustToToml .Values | quote }}

- name: chart-api-v3
  about: "Chart.yaml has `apiVersion: v3`."
  noHandover: true
  script: |
    !helm4 install
  files:
    chart/Chart.yaml: "{apiVersion: v3, name: app, version: 1.0.0}"

- name: library-chart
  about: A library chart cannot be installed.
  noHandover: true
  script: |
    ! install
  files:
    chart/Chart.yaml: "{apiVersion: v2, name: app, version: 1.0.0, type: library}"

- name: kube-version
  about: The chart asks for another version of Kubernetes.
  noHandover: true
  script: |
    ! install
  files:
    chart/Chart.yaml: "{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: '<1.20'}"

- name: missing-dependency
  about: Chart.yaml lists a dependency that charts/ lacks.
  noHandover: true
  script: |
    ! install
  files:
    chart/Chart.yaml: "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, repository: 'file://../sub'}]}"
    sub/Chart.yaml: "{apiVersion: v2, name: sub, version: 1.0.0}"

- name: old-subchart
  about: Chart.yaml asks for a version of a subchart that charts/ does not hold.
  noHandover: true
  script: |
    install
  files:
    chart/Chart.yaml: "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: sub, version: 2.0.0}]}"
    chart/charts/sub/Chart.yaml: "{apiVersion: v2, name: sub, version: 1.0.0}"

- name: template-fails
  about: A template fails in an install and in an upgrade, and no revision is made.
  script: |
    ! install --set broken=true
    install
    ! install --set broken=true
  files:
    chart/templates/fail.yaml: '{{ if .Values.broken }}{{ fail "broken" }}{{ end }}'

- name: built-in-objects
  about: A chart reads .Release, .Chart, .Template, .Files and the cluster, and has a .helmignore.
  script: |
    install
    install
  files:
    chart/.helmignore: "*.bak"
    chart/files/a.txt: a
    chart/files/b.bak: b
    chart/templates/built-in.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: built-in}
      data:
        release: {{ toJson .Release | quote }}
        chart: {{ .Chart.Name }}-{{ .Chart.Version }}
        template: {{ .Template.Name }}
        files: {{ (.Files.Glob "files/*").AsConfig | quote }}
        apps: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}
        kubernetes: {{ .Capabilities.KubeVersion.Major | quote }}
        lookup: {{ dig "data" "color" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "settings") }}

- name: helm-version
  about: A chart asks which Helm renders it.
  noHandover: true
  script: |
    install
  files:
    chart/templates/version.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: helm}
      data: {major: {{ .Capabilities.HelmVersion.Version | trunc 2 }}}
