kind: ZarfPackageConfig
metadata:
  name: sticky
  version: 1.0.0
  description: Its cleanup command always fails, and so does its removal

components:
  - name: web
    required: true
    charts:
      - {name: web, namespace: sticky, localPath: ../charts/web}
    actions:
      onRemove:
        before:
          - description: Delete the DNS record
            cmd: echo "The DNS server does not answer."; exit 1
