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
  # A change to the APIService makes kube-apiserver reload discovery and OpenAPI. It also holds the generated CA.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [{{ include "apps.apiService" . | quote }}]
    verbs: [get, list, watch, patch]
  # Delegated authentication and authorization.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Whether a definition's chart can be had, and which settings the cluster's Flux has.
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [helmrepositories, helmcharts, ocirepositories, externalartifacts]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [helmreleases.helm.toolkit.fluxcd.io]
    verbs: [list, watch]
  # Helm's records, so that no application takes over a Helm release that exists.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  # Telling tenants which volume claims outlast an application.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch]
  # Flux neither installs nor uninstalls without the release's account.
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
  # Each application's values Secret and binding Secret, and the generated certificate.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, update, delete]
  # The events on applications.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if .Values.rbac.readAllKinds }}
  # A chart can install any kind, and Ready follows what it installs. This also covers pods' logs.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  {{- end }}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "apps.metadata" . | nindent 2 }}
rules:
  # Electing the leader.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
  # The read barrier.
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases/status]
    verbs: [patch]
  # The kept versions of each definition.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, patch, delete]
  # The sources of each release.chart.
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [helmrepositories, helmcharts]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "apps.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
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
