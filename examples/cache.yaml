apiVersion: apps.example.io/v1alpha1
kind: Cache
metadata:
  name: sessions
spec:
  replicas: 2
  memory: 1Gi
