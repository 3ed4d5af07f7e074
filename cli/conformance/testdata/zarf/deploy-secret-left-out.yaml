input: 9a8de5f52fef33df440e119221c8577dd253c744e87f4e16a04e52b9d806b4e1
steps:
    "1":
        exit: 0
        log: password=opensesame
        objects:
            ConfigMap/settings: {apiVersion: v1, data: {color: blue, turn: "0"}, kind: ConfigMap, managers: {.data.color: 'zarf:Apply', .data.turn: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-name: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-namespace: 'zarf:Apply', .metadata.labels.app.kubernetes.io/managed-by: 'zarf:Apply', .metadata.labels.zarf.dev/package: 'zarf:Apply'}, metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}, labels: {app.kubernetes.io/managed-by: Helm, zarf.dev/package: NS}}}
            Namespace/NS: {apiVersion: v1, kind: Namespace, managers: {.metadata.labels.kubernetes.io/metadata.name: 'admin:Update'}, metadata: {labels: {kubernetes.io/metadata.name: NS}}, spec: {finalizers: [kubernetes]}}
        package:
            cliVersion: v0.84.0
            data: {build: {architecture: amd64, migrations: [scripts-to-actions, pluralize-set-variable], provenanceFiles: [checksums.txt], signed: false, version: v0.84.0}, components: {main: {actions: {onDeploy: {before: [{cmd: echo "password=$ZARF_VAR_DB_PASSWORD" >> log}]}}, charts: [{localPath: chart, name: app, namespace: NS, version: 1.0.0}], name: main, required: true}}, kind: ZarfPackageConfig, metadata: {architecture: amd64, name: NS}, variables: [{name: DB_PASSWORD, sensitive: true}]}
            deployedComponents: {main: {installedCharts: {app: {chartName: app, namespace: NS, status: Succeeded}}, name: main, observedGeneration: 1, status: Succeeded}}
            digest: sha256
            generation: 1
            keys: {data: true}
            labels: {app.kubernetes.io/managed-by: zarf, package-deploy-info: NS}
            name: NS
            packageConnectivity: connected
        releases:
            app: {newest: {apply_method: ssa, chart: app 1.0.0, description: Install complete, labels: {}, manifest: ConfigMap/settings, status: deployed, values: {}}}
        revisions:
            app: +1 deployed
    "2":
        exit: 0
        log: password=
        objects:
            ConfigMap/settings: {apiVersion: v1, data: {color: blue, turn: "0"}, kind: ConfigMap, managers: {.data.color: 'zarf:Apply', .data.turn: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-name: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-namespace: 'zarf:Apply', .metadata.labels.app.kubernetes.io/managed-by: 'zarf:Apply', .metadata.labels.zarf.dev/package: 'zarf:Apply'}, metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}, labels: {app.kubernetes.io/managed-by: Helm, zarf.dev/package: NS}}}
            Namespace/NS: {apiVersion: v1, kind: Namespace, managers: {.metadata.labels.kubernetes.io/metadata.name: 'admin:Update'}, metadata: {labels: {kubernetes.io/metadata.name: NS}}, spec: {finalizers: [kubernetes]}}
        package:
            cliVersion: v0.84.0
            data: {build: {architecture: amd64, migrations: [scripts-to-actions, pluralize-set-variable], provenanceFiles: [checksums.txt], signed: false, version: v0.84.0}, components: {main: {actions: {onDeploy: {before: [{cmd: echo "password=$ZARF_VAR_DB_PASSWORD" >> log}]}}, charts: [{localPath: chart, name: app, namespace: NS, version: 1.0.0}], name: main, required: true}}, kind: ZarfPackageConfig, metadata: {architecture: amd64, name: NS}, variables: [{name: DB_PASSWORD, sensitive: true}]}
            deployedComponents: {main: {installedCharts: {app: {chartName: app, namespace: NS, status: Succeeded}}, name: main, observedGeneration: 2, status: Succeeded}}
            digest: sha256
            generation: 2
            keys: {data: true}
            labels: {app.kubernetes.io/managed-by: zarf, package-deploy-info: NS}
            name: NS
            packageConnectivity: connected
        releases:
            app: {newest: {apply_method: ssa, chart: app 1.0.0, description: Upgrade complete, labels: {}, manifest: ConfigMap/settings, status: deployed, values: {}}}
        revisions:
            app: +0 superseded, +1 deployed
