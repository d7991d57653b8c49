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
      # So that the pods start again with a new password.
      annotations: {checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}}
    spec:
      containers:
        - name: shop
          image: {{ printf "%s/shop:%s" .Values.image.registry .Values.image.tag | quote }}
          env:
            - {name: DB_HOST, value: {{ quote .Values.db.host }}}
          envFrom:
            - secretRef: {name: {{ .Release.Name }}}
          ports:
            - {name: http, containerPort: 8080}
