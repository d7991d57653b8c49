# A kind made from a chart's own values.schema.json and values.yaml. Helm's rules apply:
# spec is judged after it is merged over the chart's values. Tenants may set only what is exposed.
apiVersion: example.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: website
spec:
  application:
    kind: Website
    plural: websites
    singular: website
    shortNames: [site]
    valuesSchema: |
      {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "required": ["host", "image"],
        "properties": {
          "host": {"description": "The site's DNS name.", "type": "string", "minLength": 1},
          "replicaCount": {"description": "How many servers run.", "type": "integer", "minimum": 1},
          "image": {"$ref": "#/definitions/image"},
          "extraObjects": {"description": "Any other manifests to install.", "type": "array"}
        },
        "definitions": {
          "image": {
            "type": "object",
            "additionalProperties": false,
            "properties": {
              "repository": {"description": "Where the image comes from.", "type": "string"},
              "tag": {"description": "The version to serve.", "type": ["string", "number"]}
            }
          }
        }
      }
    chartValues: |
      replicaCount: 1
      image: {repository: registry.example/website, tag: stable}
      extraObjects: []
    expose: [.host, .replicaCount, .image.tag]
    printerColumns:
      - {name: Host, type: string, jsonPath: .spec.host}
  release:
    prefix: website-
    # `make run` pushes examples/charts/ to this registry, which has no TLS.
    chart: {repository: "oci://127.0.0.1:5050/charts", name: website, version: 1.0.0, insecure: true}
    template:
      serviceAccountName: installer
