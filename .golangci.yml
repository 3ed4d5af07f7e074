version: "2"

run:
  build-tags: [crashpoints]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      # Imports point one way: cli -> daemon -> {projector, ledger} -> events.
      rules:
        events:
          files: ["**/events/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/go-json-experiment/json]
        ledger:
          files: ["${base-path}/ledger/**"]
          deny:
            - {pkg: github.com/decklog/decklog/projector, desc: the ledger knows events only}
            - {pkg: github.com/decklog/decklog/daemon, desc: the ledger knows events only}
            - {pkg: github.com/decklog/decklog/cli, desc: the ledger knows events only}
        projector:
          files: ["${base-path}/projector/**"]
          deny:
            - {pkg: github.com/decklog/decklog/ledger, desc: the projector knows events only}
            - {pkg: github.com/decklog/decklog/daemon, desc: the projector knows events only}
            - {pkg: github.com/decklog/decklog/cli, desc: the projector knows events only}
        daemon:
          files: ["${base-path}/daemon/**"]
          deny:
            - {pkg: github.com/decklog/decklog/cli, desc: "the CLI imports the daemon, not the reverse"}
        # Within the daemon: operation -> session -> step -> {helm, clusterstate} -> engine -> {home, reconcile}.
        engine:
          files: ["**/daemon/internal/engine/**", "**/daemon/internal/home/**", "**/daemon/internal/reconcile/**"]
          deny:
            - {pkg: k8s.io, desc: the engine knows no cluster}
            - {pkg: github.com/decklog/decklog/daemon/cluster, desc: the engine knows no cluster}
            - {pkg: github.com/decklog/decklog/daemon/internal/clusterstate, desc: the engine knows no cluster}
            - {pkg: github.com/decklog/decklog/daemon/internal/helm, desc: the engine knows no Helm}
            - {pkg: github.com/decklog/decklog/daemon/internal/step, desc: steps are given to the engine}
        readers:
          files: ["**/daemon/query/**", "**/daemon/audit/**", "**/daemon/internal/site/**", "**/daemon/internal/inventory/**", "!$test"]
          deny:
            - {pkg: github.com/decklog/decklog/daemon/operation, desc: what only reads needs no runner}
            - {pkg: github.com/decklog/decklog/daemon/internal/session, desc: what only reads needs no session}
            - {pkg: github.com/decklog/decklog/daemon/internal/clusterstate, desc: what only reads knows no Helm}
            - {pkg: github.com/decklog/decklog/daemon/internal/helm, desc: what only reads knows no Helm}
        kube:
          files: ["**/daemon/internal/kube/**"]
          deny:
            - {pkg: github.com/decklog/decklog/daemon/internal/helm, desc: objects know no releases}
        change:
          files: ["**/daemon/internal/helm/change/**", "**/daemon/internal/helm/report/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: a change reads the cluster only through its Cluster interface}
            - {pkg: github.com/decklog/decklog/daemon/cluster, desc: a change reads the cluster only through its Cluster interface}
        helm-actions:
          files: ["!**/daemon/internal/helm/**", "!$test"]
          deny:
            - {pkg: helm.sh/helm/v3/pkg/action, desc: only daemon/internal/helm runs Helm}
            - {pkg: helm.sh/helm/v3/pkg/kube, desc: only daemon/internal/helm runs Helm}
            - {pkg: helm.sh/helm/v3/pkg/storage, desc: only daemon/internal/helm runs Helm}
        helm-types:
          files: ["!**/daemon/internal/helm/**", "!**/daemon/internal/source/**", "!$test"]
          deny:
            - {pkg: helm.sh/helm, desc: Helm's types stay where charts are loaded and run}
        sandbox:
          files: ["!**/cli/internal/sandbox/**", "!$test"]
          deny:
            - {pkg: github.com/decklog/decklog/cli/internal/sandbox, desc: the sandbox is not linked into decklog}
    exhaustive:
      # A switch or a map over the kinds of step lists them all, even with a default.
      # The other open-ended vocabularies are matched in part.
      check: [switch, map]
      ignore-enum-types: '^(reflect|syscall|go/|k8s\.io|helm\.sh|github\.com/nats-io|go\.yaml\.in|sigs\.k8s\.io).*|/events\.(Type|Reason|Outcome|Phase|Status|OperationKind|FailurePolicy)$'
    forbidigo:
      forbid:
        - {pattern: '^time\.Sleep$', msg: wait for a condition}
        - {pattern: '\.Skip(f|Now)?$', msg: tests never skip}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/decklog/decklog]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
