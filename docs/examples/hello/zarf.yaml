kind: ZarfPackageConfig
metadata:
  name: hello
  version: 1.0.0
  description: A chart, a manifest, and a command that cleans up after them

components:
  - name: web
    required: true
    charts:
      - name: web
        namespace: hello
        localPath: ../charts/web
        valuesFiles: [values.yaml]
    manifests:
      - name: service
        namespace: hello
        files: [service.yaml]
    actions:
      onRemove:
        after:
          - description: Say goodbye
            cmd: echo "This is where an SSO client or a DNS record would be deleted."
