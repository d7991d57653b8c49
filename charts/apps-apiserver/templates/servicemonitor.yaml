{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "apps.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "apps.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "apps.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ quote .Values.serviceMonitor.interval }}
      # Prometheus' own account, which needs `get` on the URL /metrics, as it does for kube-apiserver.
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: {{ include "apps.host" . }}
        ca:
          secret: {name: {{ include "apps.tlsSecret" . | quote }}, key: ca.crt}
{{- end }}
