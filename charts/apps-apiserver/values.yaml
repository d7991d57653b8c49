releases:
  # Choose one of these two. Tenants' values reach charts that Flux installs, and many charts let
  # values add any object, so the rights that Flux installs with are in effect the tenants'.
  #
  # The account that Flux installs with, unless a definition names another.
  # It must exist in each tenant's namespace.
  serviceAccount: ""
  # Install with Flux's own rights, usually cluster-admin, unless a definition names an account.
  useFluxRights: false
  # Where the Flux sources of a definition's release.chart live.
  # shared:      in the server's namespace, once for each version.
  # per-release: beside each release, for a Flux with --no-cross-namespace-refs. Only for public OCI charts.
  chartSources: shared
  # A Secret in each tenant's namespace from which every release also takes values.
  valuesFromSecret: ""

# The API group of applications.
group: apps.example.io
# The API group of ApplicationDefinitions. The CRD in crds/ is for example.io: with another group,
# bring its CRD and install with --skip-crds.
definitionsGroup: example.io

image:
  repository: apps-apiserver
  # The chart's appVersion when empty.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
port: 8443
# How long a stopping pod keeps serving while the Service learns that it is no longer ready.
shutdownDelaySeconds: 5
# More flags for the server, such as --helmrelease-interval=10m.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}
# While the server is down no namespace can finish deleting, so it should be the last to be evicted.
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

tls:
  # generated:   the server makes and renews a CA and a certificate. It works under Argo CD too.
  # certManager: cert-manager issues and renews them.
  # secret:      your own Secret, for <name>.<namespace>.svc.
  source: generated
  # For certManager: the issuer. When empty, the chart makes a CA of its own.
  issuerRef: {}
  # For secret: its name, and the CA in PEM.
  secretName: ""
  caBundle: ""

# An admission policy that keeps tenants from writing the HelmReleases behind applications.
# Whoever may write HelmReleases in all namespaces passes: the server, Flux, administrators and
# Kubernetes' own controllers. A second keeps `kubectl replace` from removing a deleted definition
# that still has applications.
guard:
  enabled: true
  # Refuses to delete a namespace with a protected application. kube-apiserver caches all HelmReleases for it.
  namespaces: true
  exemptUsers: []
  exemptGroups: []

# A priority level of its own for the server's requests to kube-apiserver. In a shared one they
# would wait behind the tenants' requests that need them.
flowControl:
  enabled: true
  nominalConcurrencyShares: 100

rbac:
  # Lets the built-in view, edit and admin roles cover every kind of the group, future ones too.
  aggregateToDefaultRoles: false
  # Lets the server read every kind, so that Ready follows whatever a chart installs. Without it, give it the charts'
  # kinds, pods, pods/log and events in extraRules: an object that it may not read does not count.
  readAllKinds: true
  # More rules for the server.
  extraRules: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

networkPolicy:
  enabled: false
  # Who may reach the server's port. It must include kube-apiserver. Anyone when empty.
  from: []
  # Egress rules. They must allow kube-apiserver and admission webhooks. Unrestricted when empty.
  egress: []
