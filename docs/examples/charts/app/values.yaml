image: nginx:1.28
replicas: 1

# Whether the database has a claim. Without one, its data lasts as long as its pod.
persistence: true

migration:
  image: busybox:1.37
