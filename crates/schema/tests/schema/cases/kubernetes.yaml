name: defaults, nulls and pruning
openAPISchema:
  type: object
  properties:
    replicas: {type: integer, default: 2}
    note: {type: string}
    optional: {type: string, nullable: true, default: x}
    either: {type: [string, "null"]}
    backup:
      type: object
      default: {}
      required: [schedule]
      properties: {schedule: {type: string, default: daily}}
    users: {type: object, additionalProperties: {type: object, properties: {admin: {type: boolean, default: false}}}}
    free: {type: object}
    kept: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {inner: {properties: {a: {}}}}}
    closed: {type: object, properties: {a: {type: string}}, additionalProperties: false}
creates:
  - {}
  - {replicas: null, note: null, optional: null, either: null, backup: {typo: 1}, users: {ann: {}, bob: null}}
  - {replcas: 3, somethingElse: 1, free: {a: {b: null}}, kept: {other: 1, inner: {a: 1, b: 2}}}
  - {closed: {a: x, b: y1}, note: {a: 1}}
---
name: keywords, also without a type
openAPISchema:
  required: [mode]
  properties:
    mode: {enum: [fast, safe]}
    port: {minimum: 1, maximum: 65535, exclusiveMaximum: true}
    step: {type: number, multipleOf: 0.1}
    name: {minLength: 2, maxLength: 4, pattern: "^[a-z]+$"}
    size: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
    tags: {type: array, minItems: 1, maxItems: 2, items: {type: string}}
    address: {type: string, format: ipv4}
    colour: {type: string, format: paint}
    one: {type: object, oneOf: [{required: [a]}, {required: [b]}]}
creates:
  - {mode: fast, port: 80, step: 0.3, name: ab, size: 1Gi, tags: [a], address: 10.0.0.1, one: {a: 1}}
  - {port: 65535, step: 0.35, name: A, size: true, tags: [], address: nowhere, one: {}}
  - {mode: slow, port: 0, name: abcde, tags: [a, 1, null], one: {a: 1, b: 2}}
---
name: set and map lists
openAPISchema:
  properties:
    zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
    ports:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [port, protocol]
      items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
shape: true
creates:
  - {zones: [a, b], ports: [{port: 53}, {port: 53, protocol: UDP}]}
  - {zones: [a, b, a, a], ports: [{port: 53}, {port: 53, protocol: TCP}]}
---
name: embedded resources
openAPISchema:
  properties:
    manifest: {type: object, x-kubernetes-embedded-resource: true, properties: {data: {type: string}}}
creates:
  - manifest: {apiVersion: v1, kind: Secret, metadata: {name: a, lables: {}}, data: x, other: 1}
  - manifest: {apiVersion: a/b/c, metadata: {name: a/b}}
---
name: references, and keys that only a branch declares
openAPISchema:
  properties:
    tree: {$ref: "#/definitions/tree"}
    store: {type: object, properties: {kind: {type: string}}, anyOf: [{properties: {bucket: {type: string}}}, {properties: {path: {}}}]}
  definitions:
    tree: {type: object, properties: {size: {type: integer, default: 1}, children: {type: array, items: {$ref: "#/definitions/tree"}}}}
creates:
  - {tree: {children: [{children: [{x: 1}]}]}, store: {bucket: b, nope: 1}}
  - {tree: {children: [{size: big}]}}
---
name: no schema
openAPISchema: " \r\n"
creates: [{anything: {goes: null}}]
---
name: a byte order mark, and a default that its schema refuses
openAPISchema: "\uFEFF{\"properties\": {\"a\": {\"type\": \"integer\", \"default\": \"one\"}}}\r\n"
creates: [{}, {a: 1}]
