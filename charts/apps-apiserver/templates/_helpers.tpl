{{/* The name of everything that this release creates. It leaves room for suffixes. */}}
{{- define "apps.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "apps.apiService" -}}
v1alpha1.{{ .Values.group }}
{{- end -}}

{{- define "apps.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "apps.labels" -}}
{{ include "apps.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The name that kube-apiserver expects in the serving certificate. */}}
{{- define "apps.host" -}}
{{ include "apps.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* Each source has a Secret of its own. The server chooses the name of the one that it generates. */}}
{{- define "apps.tlsSecret" -}}
{{- if eq .Values.tls.source "secret" -}}
{{ required "tls.secretName is required when tls.source is secret" .Values.tls.secretName }}
{{- else -}}
{{ include "apps.name" . }}-{{ ternary "issued" "generated" (eq .Values.tls.source "certManager") }}
{{- end -}}
{{- end -}}

{{- define "apps.metadata" -}}
name: {{ include "apps.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "apps.labels" . | nindent 2 }}
{{- end -}}
