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
        - name: website
          image: {{ print .Values.image.repository ":" .Values.image.tag | quote }}
          ports:
            - {name: http, containerPort: 8080}
