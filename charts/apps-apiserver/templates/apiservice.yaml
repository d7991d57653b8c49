{{- $caBundle := "" }}
{{- if eq .Values.tls.source "secret" }}
{{- $caBundle = required "tls.caBundle is required when tls.source is secret" .Values.tls.caBundle | b64enc }}
{{- else if eq .Values.tls.source "generated" }}
{{- /* The server fills it in. An upgrade must not take away what the running pods are trusted by. */}}
{{- $caBundle = lookup "apiregistration.k8s.io/v1" "APIService" "" (include "apps.apiService" .) | dig "spec" "caBundle" "" }}
{{- end }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ include "apps.apiService" . }}
  labels: {{- include "apps.labels" . | nindent 4 }}
  {{- if eq .Values.tls.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "apps.name" . }}
  {{- else if eq .Values.tls.source "generated" }}
  annotations:
    apps-apiserver/trust-generated-certificate-of: {{ include "apps.host" . }}
  {{- end }}
spec:
  group: {{ .Values.group }}
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: {{ include "apps.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    port: {{ .Values.port }}
  {{- with $caBundle }}
  caBundle: {{ . }}
  {{- end }}
