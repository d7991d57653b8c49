{{- $policies := dict "LeastRecent" "allkeys-lru" "LeastFrequent" "allkeys-lfu" "Never" "noeviction" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ .Release.Name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ quote .Release.Name }}}
    spec:
      containers:
        - name: cache
          image: registry.example/cache:1.0
          args: [--maxmemory-policy, {{ get $policies .Values.eviction | quote }}]
          ports:
            - {name: cache, containerPort: 6379}
          resources:
            limits: {memory: {{ quote .Values.memory }}}
  {{- if .Values.persistent }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  {{- end }}
