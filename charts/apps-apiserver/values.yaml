releases:
  # Choose one of these two. Tenants' values reach charts that Flux installs, and many charts let
  # values add any object, so the rights that Flux installs with are in effect the tenants'.
  #
  # The account that Flux installs with, unless a definition names another.
  # It must exist in each tenant's namespace.
  serviceAccount: ""
  # Install with Flux's own rights, usually cluster-admin, unless a definition names an account.
  useFluxRights: false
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
  # generated:   Helm makes a CA and a certificate once, and keeps them over upgrades.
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
# Kubernetes' own controllers.
guard:
  enabled: true
  exemptUsers: []
  exemptGroups: []

rbac:
  # Lets the built-in view, edit and admin roles cover every kind of the group, future ones too.
  aggregateToDefaultRoles: false
  # More rules for the server, such as list and watch on the parameters of admission policies.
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
