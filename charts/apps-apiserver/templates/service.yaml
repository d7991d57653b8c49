apiVersion: v1
kind: Service
metadata: {{- include "apps.metadata" . | nindent 2 }}
spec:
  selector: {{- include "apps.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.port }}, targetPort: https}
