# Stands in for Flux's HelmRelease CRD on a local control plane without Flux.
# It has Flux's names and status subresource, and checks only what the server relies on.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmreleases.helm.toolkit.fluxcd.io
spec:
  group: helm.toolkit.fluxcd.io
  scope: Namespaced
  names:
    kind: HelmRelease
    plural: helmreleases
    shortNames: [hr]
  versions:
    - name: v2
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [interval]
              properties:
                interval: {type: string}
                maxHistory: {type: integer}
                suspend: {type: boolean}
                values: {x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
