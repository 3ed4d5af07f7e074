- name: labels-and-description
  about: Labels are inherited, merged and removed by null. A description is not inherited.
  quick: [helm4]
  script: |
    install --labels team=a,tier=web --description first
    install --labels team=b,tier=null,stage=test --set color=red
    rollback

- name: labels-reserved
  about: A label of Helm's own is refused.
  script: |
    ! install --labels owner=me

- name: only-labels-change
  about: Nothing changes but the labels, and then the description.
  noHandover: true
  script: |
    install
    install --labels team=a
    install --description second

- name: history-max
  about: Old revisions go, but not the deployed one.
  script: |
    install --history-max 2 --set color=one
    install --history-max 2 --set color=two
    ! install --history-max 2 --set invalid=true
    ! install --history-max 2 --set invalid=true,color=red
    install --history-max 2 --set color=three

- name: rollback-on-failure
  about: A failed upgrade is rolled back, with the object that it added.
  script: |
    install
    ! install --rollback-on-failure --set color=red,extra.new=yes,failAt=post-upgrade

- name: atomic-install
  about: A failed first install is uninstalled.
  script: |
    ! install --atomic --set invalid=true

- name: cleanup-on-fail
  about: A failed upgrade deletes the objects that it added, and nothing else.
  script: |
    install --set extra.old=yes
    ! install --cleanup-on-fail --set color=red,extra.old=yes,extra.new=yes,failAt=post-upgrade

- name: wait
  about: Under --wait, a Deployment that is never ready fails the upgrade. Without it, it does not.
  script: |
    install --wait --set image=web:1
    ! install --wait --timeout 8s --set image=never-ready:1
    install --set image=never-ready:2

- name: wait-strategies
  about: Each strategy of --wait is given.
  only: helm4
  script: |
    install --wait=hookOnly --set image=never-ready
    install --wait=legacy --set image=web:1
    install --wait=watcher --set image=web:2
    ! install --wait=sometimes

- name: wait-for-jobs
  about: Under --wait-for-jobs, a Job of the chart's fails the install.
  noHandover: true
  script: |
    ! install --wait --wait-for-jobs
  files:
    chart/templates/job.yaml: |
      apiVersion: batch/v1
      kind: Job
      metadata: {name: import}
      spec:
        backoffLimit: 0
        template: {spec: {restartPolicy: Never, containers: [{name: import, image: crash-loop}]}}

- name: force-replace
  about: An object is replaced whole, so it loses what others added.
  script: |
    install
    kubectl patch configmap settings -p {"data":{"theirs":"yes"}}
    !helm4 install --force-replace --set color=red

- name: force-replace-client-side
  about: The same, for a release that is applied client-side.
  only: helm4
  script: |
    install --server-side=false
    kubectl patch configmap settings -p {"data":{"theirs":"yes"}}
    install --force-replace --set color=red

- name: force
  about: The flag --force is given.
  only: helm3
  noHandover: true
  script: |
    install
    kubectl patch configmap settings -p {"data":{"theirs":"yes"}}
    install --force --set color=red

- name: create-namespace
  about: The release's namespace is made only under --create-namespace.
  noHandover: true
  script: |
    ! install -n @NS@-new
    install -n @NS@-new --create-namespace

- name: dry-run
  about: A dry run of an install and of an upgrade changes nothing, and prints the objects.
  script: |
    install --dry-run=server --set hooks.setup.at={pre-install}
    prints color: blue
    install
    install --dry-run=client --set color=red
    prints color: red

- name: dry-run-hide-secret
  about: Helm's dry run prints a Secret, but not under --hide-secret.
  noHandover: true
  script: |
    install --dry-run=server
    prints opensesame
    install --dry-run=server --hide-secret
    prints opensesame
    ! install --hide-secret
  files:
    chart/templates/secret.yaml: "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: opensesame}}"

- name: dry-run-foreign-object
  about: A dry run meets somebody else's object.
  noHandover: true
  script: |
    kubectl create configmap theirs
    !helm3 install --dry-run --set extra.theirs=yes
    ! install --dry-run=server --set extra.theirs=yes

- name: dry-run-unserved-api
  about: A dry run meets an API that is not served.
  noHandover: true
  script: |
    !helm3 install --dry-run
    ! install --dry-run=server
  files:
    chart/templates/unserved.yaml: "{apiVersion: unserved.example.com/v1, kind: Gadget, metadata: {name: first}}"

- name: notes
  about: NOTES.txt is recorded, and printed except under --hide-notes.
  script: |
    install
    prints The color is blue.
    install --hide-notes --set color=red
    prints The color is red.
  files:
    chart/templates/NOTES.txt: The color is {{ .Values.color }}.

- name: notes-with-password
  about: NOTES.txt repeats a password.
  noHandover: true
  script: |
    install --set adminPassword=opensesame
    prints opensesame
  files:
    chart/templates/NOTES.txt: Log in with {{ .Values.adminPassword }}.

- name: enable-dns
  about: getHostByName answers only under --enable-dns.
  script: |
    install
    install --enable-dns
  files:
    chart/templates/dns.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: dns}
      data: {answered: {{ ne (getHostByName "127.0.0.1") "" | quote }}}

- name: post-renderer
  about: A program edits the rendered objects, and does not see hooks.
  only: helm3
  script: |
    install --post-renderer ./recolor --post-renderer-args purple --set hooks.blue.at={pre-install},hooks.blue.policy={hook-succeeded}
  files:
    recolor: &recolor |
      #!/bin/sh
      sed "s/: blue/: $1/"

- name: post-renderer-plugin
  about: A plugin edits the rendered objects, and hooks too.
  only: helm4
  script: |
    install --post-renderer recolor --post-renderer-args purple --set hooks.blue.at={pre-install},hooks.blue.policy={hook-succeeded}
  files:
    plugins/recolor/recolor: *recolor
    plugins/recolor/plugin.yaml: |
      apiVersion: v1
      name: recolor
      version: 1.0.0
      type: postrenderer/v1
      runtime: subprocess
      runtimeConfig:
        platformCommand: [{command: "${HELM_PLUGIN_DIR}/recolor"}]

- name: misspelt-value
  about: A value's key is misspelt.
  noHandover: true
  script: |
    install
    install --set colour=red
