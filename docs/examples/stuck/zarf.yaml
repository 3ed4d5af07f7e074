kind: ZarfPackageConfig
metadata:
  name: stuck
  version: 1.0.0
  description: On the sandbox, its pod runs and never gets ready

components:
  - name: web
    required: true
    charts:
      - {name: web, namespace: stuck, localPath: ../charts/web, valuesFiles: [never-ready.yaml]}
