kind: ZarfPackageConfig
metadata:
  name: store
  version: 1.0.0
  description: Two releases of one chart

components:
  - name: front
    required: true
    charts:
      - {name: front, namespace: store, localPath: ../charts/web}
  - name: back
    required: true
    charts:
      - {name: back, namespace: store, localPath: ../charts/web}
