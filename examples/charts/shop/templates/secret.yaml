apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  DB_PASSWORD: {{ b64enc .Values.db.password | quote }}
  ADMIN_PASSWORD: {{ b64enc .Values.admin.password | quote }}
