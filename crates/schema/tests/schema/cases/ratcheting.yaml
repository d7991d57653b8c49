name: stored values that the schema now refuses or does not know
openAPISchema:
  properties:
    size: {type: integer, maximum: 5}
    name: {type: string, x-kubernetes-validations: [{rule: self.size() > 3}]}
    backup: {type: object, properties: {enabled: {type: boolean}}}
    list: {type: array, items: {type: object, properties: {a: {type: integer, maximum: 1}}}}
    zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
updates:
  - [{size: 9, name: ab}, {size: 9, name: ab, backup: {}}]
  - [{size: 9, name: ab}, {size: 8, name: abc}]
  - [{name: 7}, {name: 7, size: 1}]
  - [{backup: {legacy: 1}}, {backup: {legacy: 1, enabled: true, fresh: 1}}]
  - [{list: [{a: 1, legacy: 1}]}, {list: [{a: 0}, {a: 1, legacy: 1}]}]
  - [{list: [{a: 5}]}, {list: [{a: 5}, {a: 0}]}]
  - [{zones: [a, a]}, {zones: [a, a, b]}]
---
name: switching branches excuses nothing
valuesSchema:
  if: {properties: {tls: {const: true}}, required: [tls]}
  then: {required: [key], properties: {cert: {minLength: 1}}}
  properties:
    store: {oneOf: [{properties: {type: {const: disk}, size: {type: integer}}}, {properties: {type: {const: none}}}]}
updates:
  - [{tls: false, cert: ""}, {tls: true, cert: ""}]
  - [{tls: true, cert: ""}, {tls: true, cert: "", other: 1}]
  - [{store: {type: disk, size: 1}}, {store: {type: disk, size: big}}]
  - [{store: {type: disk, size: big}}, {store: {type: disk, size: big, class: a}}]
