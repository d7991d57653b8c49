apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
    spec:
      containers:
        - name: postgres
          image: {{ printf "%s/postgres:%s" .Values.image.registry .Values.image.tag | quote }}
          env:
            - {name: POSTGRES_DB, value: {{ quote .Values.database }}}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: {{ .Release.Name }}, key: password}}
          ports:
            - {name: sql, containerPort: 5432}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ quote .Values.storage }}}
