name: transition rules, reasons, paths and messages
openAPISchema:
  properties:
    storageClass: {x-kubernetes-validations: [{rule: self == oldSelf, message: storageClass is immutable}]}
    range:
      type: object
      properties: {min: {type: integer}, max-size: {type: integer}}
      x-kubernetes-validations:
        - {rule: self.min <= self.max__dash__size, fieldPath: .min, reason: FieldValueForbidden, messageExpression: "'at most ' + string(self.max__dash__size)"}
    version: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf.orValue(3)", optionalOldSelf: true}]}
    users:
      type: object
      additionalProperties: {type: string, x-kubernetes-validations: [{rule: isQuantity(self)}]}
    volumes:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [name]
      items:
        type: object
        required: [name]
        properties: {name: {type: string}, size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: may not shrink}]}}
creates:
  - {storageClass: a, range: {min: 1, max-size: 2}, version: 3, users: {ann: 1Gi}}
  - {range: {min: 3, max-size: 2}, version: 2, users: {ann: lots}}
  - {range: {min: 3}}
  - {range: {min: three}}
updates:
  - [{storageClass: a}, {storageClass: b}]
  - [{}, {storageClass: b}]
  - [{volumes: [{name: a, size: 5}, {name: b, size: 1}]}, {volumes: [{name: b, size: 2}, {name: a, size: 4}]}]
---
name: the definition's rules see the whole object, with the chart's values
valuesSchema: {properties: {replicas: {type: integer}}}
chartValues: {replicas: 1, ha: false}
validations:
  - {rule: "!self.spec.ha || self.spec.replicas > 1", message: ha needs two replicas, fieldPath: .spec.replicas}
creates: [{}, {ha: true}, {ha: true, replicas: 2}]
updates:
  - [{ha: true}, {ha: true}]
  - [{ha: true}, {ha: true, replicas: 0}]
---
name: a name that a newer rule refuses does not freeze the object
validations: [{rule: "self.metadata.name.matches('^[a-z0-9]+$')", message: no dashes in names}]
creates: [{}]
updates: [[{a: 1}, {a: 2}]]
---
name: the cost limit
openAPISchema:
  properties:
    a:
      type: array
      items: {type: integer}
      x-kubernetes-validations:
        - {rule: "self.all(a, self.all(b, self.all(c, self.all(d, self.all(e, self.all(f, a + f >= 0))))))", message: costly}
        - {rule: "false"}
creates: [{a: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}]
