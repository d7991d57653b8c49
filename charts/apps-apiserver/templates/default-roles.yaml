{{- if .Values.rbac.aggregateToDefaultRoles }}
{{- /* Kubernetes itself folds view into edit, and edit into admin. */}}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "apps.name" $ }}-{{ $role }}
  labels:
    {{- include "apps.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [{{ quote $.Values.group }}]
    resources: ["*"]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
