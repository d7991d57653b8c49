{{- with .Values.releases }}
{{- if eq (empty .serviceAccount) (not .useFluxRights) }}
{{- fail "choose the rights that Flux installs tenants' applications with: set either releases.serviceAccount=NAME (an account in each tenant's namespace) or releases.useFluxRights=true (usually cluster-admin), and not both" }}
{{- end }}
{{- end -}}
{{- $volumes := .Values.extraVolumes }}
{{- $mounts := .Values.extraVolumeMounts }}
{{- if ne .Values.tls.source "generated" }}
{{- $volumes = prepend $volumes (dict "name" "tls" "secret" (dict "secretName" (include "apps.tlsSecret" .))) }}
{{- $mounts = prepend $mounts (dict "name" "tls" "mountPath" "/etc/apps-apiserver/tls" "readOnly" true) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "apps.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "apps.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "apps.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "apps.name" . }}
      enableServiceLinks: false
      # The delay, and then time for requests in flight.
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 65 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          {{- with .Values.image }}
          image: {{ printf "%s:%s%s" .repository (.tag | default $.Chart.AppVersion) (.digest | empty | ternary "" (print "@" .digest)) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - --secure-port={{ .Values.port }}
            {{- if eq .Values.tls.source "generated" }}
            - --generate-certificate-for={{ include "apps.name" . }}
            {{- else }}
            - --tls-cert-file=/etc/apps-apiserver/tls/tls.crt
            - --tls-private-key-file=/etc/apps-apiserver/tls/tls.key
            {{- end }}
            - --namespace={{ .Release.Namespace }}
            - --group={{ .Values.group }}
            - --definitions-group={{ .Values.definitionsGroup }}
            - --shutdown-delay-duration={{ .Values.shutdownDelaySeconds }}s
            {{- with .Values.releases.serviceAccount }}
            - --default-service-account={{ . }}
            {{- end }}
            {{- if .Values.releases.useFluxRights }}
            - --use-flux-rights
            {{- end }}
            {{- with .Values.releases.chartSources }}
            - --chart-sources={{ . }}
            {{- end }}
            {{- with .Values.releases.valuesFromSecret }}
            - --values-from-secret={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with $mounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "apps.selector" $ | nindent 14 }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "apps.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "apps.selector" . | nindent 6 }}
