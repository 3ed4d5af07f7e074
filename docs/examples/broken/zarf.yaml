kind: ZarfPackageConfig
metadata:
  name: broken
  version: 1.0.0
  description: Its second component's image does not exist

components:
  - name: front
    required: true
    charts:
      - {name: front, namespace: broken, localPath: ../charts/web}
  - name: back
    required: true
    charts:
      - {name: back, namespace: broken, localPath: ../charts/web, valuesFiles: [missing-image.yaml]}
