- name: hooks-of-every-event
  about: A hook for each event runs at its time.
  script: |
    install -f hooks.yaml
    install -f hooks.yaml --set color=red
    rollback
  files:
    hooks.yaml: |
      hooks:
        pre-install: {at: [pre-install], policy: [hook-succeeded]}
        post-install: {at: [post-install], policy: [hook-succeeded]}
        pre-upgrade: {at: [pre-upgrade], policy: [hook-succeeded]}
        post-upgrade: {at: [post-upgrade], policy: [hook-succeeded]}
        pre-rollback: {at: [pre-rollback], policy: [hook-succeeded]}
        post-rollback: {at: [post-rollback], policy: [hook-succeeded]}
        pre-delete: {at: [pre-delete], policy: [hook-succeeded]}
        post-delete: {at: [post-delete], policy: [hook-succeeded]}
        test: {at: [test]}

- name: hook-weights
  about: Hooks run by weight, then by name, and are made anew by default.
  quick: [helm4]
  script: |
    install -f hooks.yaml
    install -f hooks.yaml --set color=red
  files:
    hooks.yaml: |
      hooks:
        a: {at: [pre-install, pre-upgrade], weight: 10}
        b: {at: [pre-install, pre-upgrade], weight: 9}
        c: {at: [pre-install, pre-upgrade], weight: -1}
        d: {at: [pre-install, pre-upgrade], weight: 9, kind: Secret}

- name: hook-job
  about: A Job runs before each install and upgrade.
  script: |
    install --set hooks.migrate.at={pre-install,pre-upgrade},hooks.migrate.image=migrate:1
    install --set hooks.migrate.at={pre-install,pre-upgrade},hooks.migrate.image=migrate:2

- name: hook-fails
  about: A failing hook stops the upgrade before later hooks and the objects, and goes by its policy.
  script: |
    install
    ! install -f hooks.yaml --set color=red
  files:
    hooks.yaml: |
      hooks:
        first: {at: [pre-upgrade], weight: 1, policy: [hook-succeeded]}
        second: {at: [pre-upgrade], weight: 2, policy: [hook-failed], image: crash-loop}
        third: {at: [pre-upgrade], weight: 3}

- name: pre-install-hook-fails
  about: A first install fails in its hook, and is tried again.
  script: |
    ! install --set hooks.setup.at={pre-install},hooks.setup.image=crash-loop
    install --set hooks.setup.at={pre-install},hooks.setup.image=setup

- name: post-install-hook-never-ran
  about: A first install fails before its post-install hook, and is tried again.
  script: |
    ! install --set hooks.seed.at={post-install},invalid=true
    install --set hooks.seed.at={post-install}

- name: hook-left-in-the-way
  about: A hook whose policy does not delete it is there from the last run.
  noHandover: true
  script: |
    install --set hooks.token.at={pre-install,pre-upgrade},hooks.token.policy={hook-failed}
    !helm3 install --set hooks.token.at={pre-install,pre-upgrade},hooks.token.policy={hook-failed},color=red

- name: hook-generate-name
  about: A hook has `generateName` and the policy `hook-succeeded`.
  noHandover: true
  script: |
    ! install --set hooks.run-.at={pre-install},hooks.run-.generate=true,hooks.run-.policy={hook-succeeded}

- name: pre-delete-hook-fails
  about: A failing hook stops an uninstall.
  noHandover: true
  script: |
    install --set hooks.drain.at={pre-delete},hooks.drain.image=crash-loop
    ! uninstall

- name: no-hooks
  about: No hook runs under --no-hooks.
  script: |
    install --no-hooks --set hooks.setup.at={pre-install,post-upgrade}
    install --no-hooks --set hooks.setup.at={pre-install,post-upgrade},color=red

- name: hook-claim
  about: A claim is a hook of installs and upgrades, with the default policy.
  noHandover: true
  script: |
    install
    install --set color=red
  files:
    chart/templates/claim.yaml: |
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}

- name: hook-lost
  about: The object of an install hook has been deleted.
  noHandover: true
  script: |
    install --set hooks.account.at={pre-install}
    kubectl delete configmap account
    install --set hooks.account.at={pre-install},color=red
