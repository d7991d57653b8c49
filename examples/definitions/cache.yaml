# A kind with a schema written for it. Kubernetes' rules apply, as for a CRD:
# defaults are filled in, and CEL rules can compare with the old value.
apiVersion: example.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: cache
spec:
  application:
    kind: Cache
    plural: caches
    singular: cache
    openAPISchema: |
      {
        "type": "object",
        "description": "An in-memory key-value cache.",
        "additionalProperties": false,
        "properties": {
          "replicas": {
            "description": "How many servers hold the data.",
            "type": "integer", "minimum": 0, "maximum": 9, "default": 1
          },
          "memory": {
            "description": "The memory of each server, such as 256Mi or 2Gi.",
            "type": "string", "pattern": "^[0-9]+[MG]i$", "default": "256Mi"
          },
          "eviction": {
            "description": "Which keys go first when the memory is full.",
            "type": "string", "enum": ["LeastRecent", "LeastFrequent", "Never"], "default": "LeastRecent"
          },
          "persistent": {
            "description": "Whether the data is also kept on disk. It cannot be changed later.",
            "type": "boolean", "default": false,
            "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}]
          }
        }
      }
    printerColumns:
      - {name: Replicas, type: integer, jsonPath: .spec.replicas}
      - {name: Memory, type: string, jsonPath: .spec.memory}
    scale:
      specReplicasPath: .spec.replicas
  release:
    prefix: cache-
    # `make run` pushes examples/charts/ to this registry, which has no TLS.
    chart: {repository: "oci://127.0.0.1:5050/charts", name: cache, version: 1.0.0, insecure: true}
    template:
      serviceAccountName: installer
