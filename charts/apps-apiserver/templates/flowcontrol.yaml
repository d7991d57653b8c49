{{- /* An upgrade with --reuse-values brings no defaults for new values. */}}
{{- $flowControl := .Values.flowControl | default (dict "enabled" true "nominalConcurrencyShares" 100) }}
{{- if $flowControl.enabled }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ include "apps.name" . }}
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ $flowControl.nominalConcurrencyShares }}
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "apps.name" . }}
  labels: {{- include "apps.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: {{ include "apps.name" . }}}
  # Before Kubernetes' own schemas for service accounts, which start at 900.
  matchingPrecedence: 850
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ include "apps.name" . }}, namespace: {{ .Release.Namespace | quote }}}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}
{{- end }}
