input: 8e57468e5ffedc2f0dddd84294319bc2f41f0fd29504abd08ed225617af1b385
steps:
    "1":
        exit: 0
        objects:
            ConfigMap/first: {apiVersion: v1, data: {text: last}, kind: ConfigMap, managers: {.data.text: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-name: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-namespace: 'zarf:Apply', .metadata.labels.app.kubernetes.io/managed-by: 'zarf:Apply', .metadata.labels.zarf.dev/package: 'zarf:Apply'}, metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}, labels: {app.kubernetes.io/managed-by: Helm, zarf.dev/package: NS}}}
            ConfigMap/second: {apiVersion: v1, kind: ConfigMap, managers: {.metadata.annotations.meta.helm.sh/release-name: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-namespace: 'zarf:Apply', .metadata.labels.app.kubernetes.io/managed-by: 'zarf:Apply', .metadata.labels.zarf.dev/package: 'zarf:Apply'}, metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}, labels: {app.kubernetes.io/managed-by: Helm, zarf.dev/package: NS}}}
            ConfigMap/settings: {apiVersion: v1, data: {color: blue, turn: "0"}, kind: ConfigMap, managers: {.data.color: 'zarf:Apply', .data.turn: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-name: 'zarf:Apply', .metadata.annotations.meta.helm.sh/release-namespace: 'zarf:Apply', .metadata.labels.app.kubernetes.io/managed-by: 'zarf:Apply', .metadata.labels.zarf.dev/package: 'zarf:Apply'}, metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}, labels: {app.kubernetes.io/managed-by: Helm, zarf.dev/package: NS}}}
            Namespace/NS: {apiVersion: v1, kind: Namespace, managers: {.metadata.labels.kubernetes.io/metadata.name: 'admin:Update'}, metadata: {labels: {kubernetes.io/metadata.name: NS}}, spec: {finalizers: [kubernetes]}}
        package:
            cliVersion: v0.84.0
            data: {build: {architecture: amd64, migrations: [scripts-to-actions, pluralize-set-variable], provenanceFiles: [checksums.txt], signed: false, version: v0.84.0}, components: {main: {charts: [{localPath: chart, name: app, namespace: NS, valuesFiles: [values.yaml], version: 1.0.0}], name: main, required: true}}, kind: ZarfPackageConfig, metadata: {architecture: amd64, name: NS}}
            deployedComponents: {main: {installedCharts: {app: {chartName: app, namespace: NS, status: Succeeded}}, name: main, observedGeneration: 1, status: Succeeded}}
            digest: sha256
            generation: 1
            keys: {data: true}
            labels: {app.kubernetes.io/managed-by: zarf, package-deploy-info: NS}
            name: NS
            packageConnectivity: connected
        releases:
            app: {newest: {apply_method: ssa, chart: app 1.0.0, description: Install complete, labels: {}, manifest: ConfigMap/first ConfigMap/second ConfigMap/settings, status: deployed, values: {}}}
        revisions:
            app: +1 deployed
