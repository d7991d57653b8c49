apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
  ports:
    - {name: sql, port: 5432, targetPort: sql}
