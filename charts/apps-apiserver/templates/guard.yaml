{{- if .Values.guard.enabled }}
# Flux's own RBAC lets `edit` and `admin` write HelmReleases, around every check of the server.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "apps.name" . }}-releases
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # It matches the old object as well as the new, so the label can be neither added nor removed.
    objectSelector:
      matchExpressions:
        - {key: {{ .Values.group }}/application.kind, operator: Exists}
    resourceRules:
      - apiGroups: [helm.toolkit.fluxcd.io]
        apiVersions: ["*"]
        resources: [helmreleases, helmreleases/status]
        operations: [CREATE, UPDATE, DELETE]
  variables:
    # The server would pass anyway. Naming it saves each of its writes a check of its rights.
    - name: exempt
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "apps.name" . }}' ||
        request.userInfo.username in {{ toJson .Values.guard.exemptUsers }} ||
        {{ toJson .Values.guard.exemptGroups }}.exists(group, group in request.userInfo.groups)
    - name: verbs
      expression: >-
        {'CREATE': ['create'], 'UPDATE': ['update', 'patch'], 'DELETE': ['delete']}[request.operation]
  validations:
    # With no namespace, the check asks for the right in all of them.
    - expression: >-
        variables.exempt || variables.verbs.exists(verb,
        authorizer.group('helm.toolkit.fluxcd.io').resource('helmreleases').check(verb).allowed())
      reason: Forbidden
      message: this HelmRelease stores an application; change the application in {{ .Values.group }} instead
    - expression: >-
        request.operation != 'DELETE' || has(oldObject.metadata.deletionTimestamp) ||
        oldObject.metadata.labels[?'{{ .Values.group }}/protect'].orValue(
        oldObject.metadata.labels[?'{{ .Values.group }}/protect-by-default'].orValue('false')) != 'true'
      reason: Forbidden
      message: >-
        this HelmRelease stores a protected application; first set that one's annotation {{ .Values.group }}/protect to "false"
    # Namespace deletion takes the kinds in any order. Going first for the release would pass over the tenant's finalizers,
    # and under the tenant's pause Flux would skip the uninstall. The server lifts both, and the controller tries again.
    - expression: >-
        request.operation != 'DELETE' || namespaceObject.status.phase != 'Terminating' ||
        !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager']) ||
        has(oldObject.metadata.deletionTimestamp) || !has(oldObject.metadata.annotations) ||
        !['finalizers', 'suspended-by'].exists(key, '{{ .Values.group }}/' + key in oldObject.metadata.annotations)
      reason: Forbidden
      message: this HelmRelease goes with its application in {{ .Values.group }}, which is paused or has finalizers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "apps.name" . }}-releases
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  policyName: {{ include "apps.name" . }}-releases
  validationActions: [Deny]
---
{{- if .Values.guard.namespaces }}
# kube-apiserver runs it once for each protected release in the namespace, so it holds while the server is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "apps.name" . }}-namespaces
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces]
        operations: [DELETE]
  validations:
    # The namespace controller's own last delete comes through here too.
    - expression: >-
        has(oldObject.metadata.deletionTimestamp) || has(params.metadata.deletionTimestamp) ||
        params.metadata.labels[?'{{ .Values.group }}/protect'].orValue(
        params.metadata.labels[?'{{ .Values.group }}/protect-by-default'].orValue('false')) != 'true'
      reason: Forbidden
      message: it has a protected application
      messageExpression: >-
        'it has the protected ' + params.metadata.labels['{{ .Values.group }}/application.kind'] + ' ' +
        params.metadata.labels['{{ .Values.group }}/application.name'] +
        '; first set its annotation {{ .Values.group }}/protect to "false"'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "apps.name" . }}-namespaces
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  policyName: {{ include "apps.name" . }}-namespaces
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: {{ .Values.group }}/application.kind, operator: Exists}
---
{{- end }}
# Flux takes such a Secret for a part of the chart's values, around every check of the server. Deleting it is harmless,
# as the server writes it again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "apps.name" . }}-values
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: values-secret
      expression: object.metadata.name.startsWith('{{ .Values.group }}.values.')
  validations:
    - expression: >-
        request.userInfo.username in {{ toJson .Values.guard.exemptUsers }} ||
        {{ toJson .Values.guard.exemptGroups }}.exists(group, group in request.userInfo.groups) ||
        ['update', 'patch'].exists(verb, authorizer.group('helm.toolkit.fluxcd.io').resource('helmreleases').check(verb).allowed())
      reason: Forbidden
      message: a Secret of this name holds an application's values, and only the server writes it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "apps.name" . }}-values
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  policyName: {{ include "apps.name" . }}-values
  validationActions: [Deny]
---
# A replace with a file that lacks the finalizer would end a deleted definition, and strand its applications.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "apps.name" . }}-definitions
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ .Values.definitionsGroup | quote }}]
        apiVersions: ["*"]
        resources: [applicationdefinitions]
        operations: [UPDATE]
  variables:
    - name: held
      expression: >-
        [oldObject, object].map(it, '{{ .Values.definitionsGroup }}/applications' in it.metadata.?finalizers.orValue([]))
    - name: marked
      expression: >-
        [oldObject, object].map(it, '{{ .Values.definitionsGroup }}/first-revision' in it.metadata.?annotations.orValue({}))
  validations:
    # A replace also drops the server's annotations. Whoever removes the finalizer alone means to.
    - expression: >-
        !has(oldObject.metadata.deletionTimestamp) || variables.held != [true, false] || variables.marked != [true, false]
      reason: Forbidden
      message: >-
        this ApplicationDefinition is deleted and waits for its applications, and replacing it would leave them without
        a kind; use kubectl apply or kubectl edit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "apps.name" . }}-definitions
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  policyName: {{ include "apps.name" . }}-definitions
  validationActions: [Deny]
{{- end }}
