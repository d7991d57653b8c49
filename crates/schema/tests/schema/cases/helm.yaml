name: values are judged over the chart's and stored as sent
valuesSchema:
  required: [image]
  properties:
    replicas: {type: integer, minimum: 1, default: 5}
    image: {type: object, required: [repository], additionalProperties: false, properties: {repository: {type: string}, tag: {type: string}}}
    extra: {type: string}
chartValues: |
  replicas: 1
  image: {repository: nginx, tag: ~}
  extra:
  undeclared: {enabled: no}
creates:
  - {}
  - {image: {tag: "1"}, replicas: null, extra: null}
  - {image: {repository: null}}
  - {image: {tag: null}}
  - {image: {tga: "1"}, replicas: two}
  - {replica: 2, undeclared: {enabeld: true, brandNew: 1}, unrelated: 1}
---
name: a fault in the chart's own values says so
valuesSchema: {properties: {password: {minLength: 8}, auth: {required: [user]}}}
chartValues: {password: "", auth: {mode: basic}}
creates: [{}, {password: long enough, auth: {user: ann}}]
---
name: the closest branch
valuesSchema:
  properties:
    storage:
      oneOf:
        - {type: string}
        - {type: object, required: [type, size], properties: {type: {const: volume}, size: {type: string}, class: {type: string}}}
        - {type: object, required: [type], properties: {type: {const: memory}}}
    either: {oneOf: [{minimum: 1}, {maximum: 5}]}
creates:
  - {storage: {type: volume, class: 1}}
  - {storage: 5}
  - {either: 3}
---
name: draft 4
valuesSchema:
  $schema: http://json-schema.org/draft-04/schema#
  properties:
    a: {minimum: 1, exclusiveMinimum: true, const: 7}
    b: {items: [{type: string}], additionalItems: false}
    c: {dependencies: {x: [z]}}
creates: [{a: 2, b: [x]}, {a: 1, b: [x, x], c: {x: 1}}]
---
name: draft 7 checks formats and ignores what stands beside a reference
valuesSchema:
  $schema: https://json-schema.org/draft-07/schema
  properties:
    mail: {format: email}
    count: {$ref: "#/definitions/a%20b~1c", maximum: 1}
    other: {$ref: "#named"}
  definitions: {a b/c: {type: integer}, d: {$id: "#named", type: boolean}}
creates: [{mail: a@example.com, count: 5, other: true}, {mail: nobody, count: x, other: 1}]
---
name: 2020-12 is the default, and does the opposite
valuesSchema:
  $id: https://example.com/values.json
  $dynamicAnchor: node
  properties:
    mail: {format: email}
    count: {$ref: "parts/count.json", maximum: 1}
    next: {$dynamicRef: "#node"}
    sealed: {allOf: [{properties: {a: true}}], unevaluatedProperties: false}
  $defs: {count: {$id: parts/count.json, type: integer}}
creates: [{mail: nobody, sealed: {a: 1}}, {next: {count: 5}, sealed: {b: 1}}]
---
name: a remote reference never refuses anything
valuesSchema:
  properties:
    a: {$ref: "https://example.com/a.json"}
    b: {oneOf: [{$ref: b.json}, {$ref: "c.json#/x"}]}
    c: {not: {$ref: b.json}}
creates: [{a: 1, b: 2, c: 3}]
---
name: Kubernetes' keywords mean nothing to Helm
valuesSchema:
  properties:
    a: {type: string, nullable: true}
    b: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
creates: [{b: [1, 1]}, {a: null}]
