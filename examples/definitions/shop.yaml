# A kind that uses another. The chart's own schema judges the computed values, and no password is in the release.
apiVersion: example.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: shop
spec:
  application:
    kind: Shop
    plural: shops
    singular: shop
    openAPISchema: |
      {
        "type": "object",
        "additionalProperties": false,
        "required": ["database"],
        "properties": {
          "size": {"description": "How many servers run.", "type": "string", "enum": ["small", "large"], "default": "small"},
          "database": {"description": "The name of a Postgres in this namespace.", "type": "string"},
          "adminSecret": {"description": "A Secret whose key password opens the back office.", "type": "string"}
        }
      }
    valuesSchema: |
      {
        "type": "object",
        "required": ["db"],
        "properties": {
          "replicaCount": {"type": "integer", "minimum": 1},
          "db": {
            "type": "object",
            "required": ["host", "password"],
            "properties": {"host": {"type": "string"}, "password": {"type": "string", "minLength": 8}}
          }
        }
      }
    chartValues: |
      image: {registry: registry.example, tag: stable}
      replicaCount: 1
      admin: {password: ""}
  release:
    prefix: shop-
    # `make run` pushes examples/charts/ to this registry, which has no TLS.
    chart: {repository: "oci://127.0.0.1:5050/charts", name: shop, version: 1.0.0, insecure: true}
    template:
      serviceAccountName: installer
    mergeSpec: false
    values:
      image: {registry: mirror.example}
      replicaCount: "${{'small': 1, 'large': 3}[spec.size]}"
      db:
        host: "${output('Postgres', spec.database, 'host')}"
        password: "${output('Postgres', spec.database, 'password')}"
      admin:
        password: "${secretKey(spec.?adminSecret, 'password')}"
  outputs:
    url: "http://${resource('Service', release.name).spec.clusterIP}"
