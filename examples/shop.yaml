# The shop waits for its database, so the order does not matter. To delete them, the shop has to go first.
apiVersion: apps.example.io/v1alpha1
kind: Shop
metadata:
  name: books
spec:
  size: large
  database: orders
---
apiVersion: apps.example.io/v1alpha1
kind: Postgres
metadata:
  name: orders
spec:
  size: small
