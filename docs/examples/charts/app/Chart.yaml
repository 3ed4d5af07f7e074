apiVersion: v2
name: app
description: A server with a database on a volume, and a hook that migrates the database before each upgrade
version: 1.0.0
