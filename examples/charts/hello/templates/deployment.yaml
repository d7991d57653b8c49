apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
    spec:
      containers:
        - name: hello
          image: registry.example/hello:1.0
          env:
            - {name: GREETING, value: {{ quote .Values.greeting }}}
