{{- /* A generated certificate is in this file because its Secret and the APIService must see the same CA. */ -}}
{{- $caBundle := "" }}
{{- if eq .Values.tls.source "secret" }}
{{- $caBundle = required "tls.caBundle is required when tls.source is secret" .Values.tls.caBundle | b64enc }}
{{- else if eq .Values.tls.source "generated" }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "apps.tlsSecret" .)).data }}
{{- if not $data }}
{{- $ca := genCA (printf "%s-ca" (include "apps.name" .)) 3650 }}
{{- $cert := genSignedCert (include "apps.name" .) nil (list (include "apps.host" .)) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
{{- $caBundle = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "apps.tlsSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "apps.labels" . | nindent 4 }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
---
{{- end }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ include "apps.apiService" . }}
  labels: {{- include "apps.labels" . | nindent 4 }}
  {{- if eq .Values.tls.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "apps.name" . }}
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
