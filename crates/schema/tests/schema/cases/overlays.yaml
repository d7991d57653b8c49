name: expose under Helm's rules
valuesSchema:
  properties:
    replicas: {type: integer}
    auth: {type: object, properties: {database: {type: string}, password: {type: string}}}
    image: {type: string}
chartValues: {auth: {password: secret}, podLabels: {}, users: []}
expose: [.replicas, .auth.database, .podLabels, ".users[*].name", .nowhere]
publish: true
creates:
  - {replicas: 2, auth: {database: db}, podLabels: {a: b}, users: [{name: ann}]}
  - {image: evil, auth: {password: x, databse: db}, users: [{admin: true}]}
  - {auth: null}
updates:
  - [{image: set-by-operator}, {image: set-by-operator, replicas: 3}]
  - [{image: set-by-operator}, {image: other}]
---
name: expose under a CRD's rules writes hidden defaults
openAPISchema:
  properties:
    auth: {type: object, default: {}, properties: {database: {type: string}, tls: {type: boolean, default: true}}}
expose: [.auth.database]
publish: true
creates: [{}, {auth: {tls: false}}, {auth: null}]
---
name: a map key that is neither required nor defaulted
valuesSchema:
  properties:
    ports:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [port, protocol]
      items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string}}}
shape: true
creates: [{ports: [{port: 80}]}]
---
name: a hint supplies the default
valuesSchema:
  properties:
    ports:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [port, protocol]
      items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string}}}
hints: [{path: ".ports[*].protocol", schema: {default: TCP}}]
shape: true
creates: [{ports: [{port: 80}]}]
---
name: a hint holds at its own path only, also through a shared reference
openAPISchema:
  properties: {main: {$ref: "#/$defs/pod"}, side: {$ref: "#/$defs/pod"}}
  $defs: {pod: {type: object, properties: {cpu: {type: integer}, note: {type: string}}}}
hints:
  - {path: .main.cpu, schema: {maximum: 4, default: 1}}
  - {path: .main.note, schema: {nullable: true}}
  - {path: .side, schema: {additionalProperties: false}}
creates:
  - {main: {note: null}, side: {cpu: 8, note: null}}
  - {main: {cpu: 8}, side: {gpu: 1}}
---
name: marks, on paths that only the chart's values have
chartValues: {placement: {tolerations: []}, config: {}}
hints:
  - {path: .placement.tolerations, schema: {x-apps-syntax: tolerations}}
  - {path: .config, schema: {x-apps-templates: true}}
walk: {placement: {tolerations: [{key: a}]}, config: {files: [x]}, other: 1}
