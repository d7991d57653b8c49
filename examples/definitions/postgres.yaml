# A kind whose API is the operator's own. Tenants choose a size, and the chart gets what release.values makes of it.
apiVersion: example.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: postgres
spec:
  application:
    kind: Postgres
    plural: postgreses
    singular: postgres
    shortNames: [pg]
    openAPISchema: |
      {
        "type": "object",
        "additionalProperties": false,
        "properties": {
          "size": {"description": "How much memory it gets.", "type": "string", "enum": ["small", "large"], "default": "small"}
        }
      }
    printerColumns:
      - {name: Size, type: string, jsonPath: .spec.size}
      - {name: Host, type: string, jsonPath: .status.outputs.host}
  release:
    prefix: postgres-
    # `make run` pushes examples/charts/ to this registry, which has no TLS.
    chart: {repository: "oci://127.0.0.1:5050/charts", name: postgres, version: 1.0.0, insecure: true}
    template:
      serviceAccountName: installer
    mergeSpec: false
    values:
      image: {registry: mirror.example}
      resources:
        limits:
          memory: "${{'small': '512Mi', 'large': '4Gi'}[spec.size]}"
  outputs:
    type: postgresql
    host: "${release.name}.${metadata.namespace}.svc"
    port: "${resource('Service', release.name).spec.ports[0].port}"
    username: postgres
    password: "${secret(release.name, 'password')}"
    uri: "postgresql://postgres:${urlEscape(secret(release.name, 'password'))}@${release.name}.${metadata.namespace}.svc/app"
