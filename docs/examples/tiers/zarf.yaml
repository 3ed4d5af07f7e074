kind: ZarfPackageConfig
metadata:
  name: tiers
  version: 1.0.0
  description: Three charts, of which the second takes its image from a variable

variables:
  - {name: API_IMAGE, default: "nginx:1.29"}

components:
  - name: db
    required: true
    charts:
      - {name: db, namespace: tiers, localPath: ../charts/web}
  - name: api
    required: true
    charts:
      - name: api
        namespace: tiers
        localPath: ../charts/web
        variables: [{name: API_IMAGE, path: image}]
  - name: web
    required: true
    charts:
      - {name: web, namespace: tiers, localPath: ../charts/web}
