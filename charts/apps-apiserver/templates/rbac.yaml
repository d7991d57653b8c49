{{- $name := include "apps.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "apps.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "apps.labels" . | nindent 4 }}
rules:
  # Storage.
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch, create, update, patch, delete]
  # Definitions, with their status and finalizer.
  - apiGroups: [{{ .Values.definitionsGroup | quote }}]
    resources: [applicationdefinitions]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [{{ .Values.definitionsGroup | quote }}]
    resources: [applicationdefinitions/status, applicationdefinitions/finalizers]
    verbs: [get, update, patch]
  # A change to the APIService makes kube-apiserver reload discovery and OpenAPI.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [{{ include "apps.apiService" . | quote }}]
    verbs: [get, patch]
  # Delegated authentication and authorization.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # A create warns when the account that Flux will install with is missing.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  # Admission: kube-apiserver runs no policy, webhook or quota for an aggregated API.
  - apiGroups: [""]
    resources: [namespaces, services, resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [resourcequotas/status]
    verbs: [update]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
    verbs: [list, watch]
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "apps.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
# Kubernetes' own role for reading the front-proxy and client CAs.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: kube-system
  labels: {{- include "apps.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
