# Every keyword that a CRD has. Each property's `examples` are sent to both sides, valid or not.
type: object
properties:
  whole: {type: integer, format: int32, examples: [1, 1.0, 1.5, "1", 9007199254740991, 3000000000, 1e30]}
  range: {type: integer, minimum: 1, maximum: 10, examples: [0, 1, 10, 11]}
  open: {type: number, minimum: 0.5, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: true, examples: [0.5, 0.6, 1.9, 2]}
  even: {type: integer, multipleOf: 2, examples: [0, -4, 3]}
  tenths: {type: number, multipleOf: 0.1, examples: [0.3, 0.35]}
  length: {type: string, minLength: 2, maxLength: 3, pattern: "^[^x]*$", examples: [x, éé, ééé, éééé, ax]}
  digits: {type: string, pattern: '^\d+\Q.\E[\w-.]$', examples: ["1.a", "١.a", "1xa"]}
  choice: {type: string, enum: [a, ""], examples: [a, "", b, 1]}
  numbers: {type: number, enum: [1, 2.5], examples: [1, 2.5, 2]}
  shapes: {type: object, x-kubernetes-preserve-unknown-fields: true, enum: [{a: 1}], examples: [{a: 1}, {a: 2}]}
  nullable: {type: string, nullable: true, default: x, examples: [null, a]}
  nullableChoice: {type: string, nullable: true, enum: [a, null], examples: [a, null]}
  defaulted: {type: integer, default: 3, examples: [null, 4]}
  intOrString: {x-kubernetes-int-or-string: true, pattern: "%$", examples: [1, 5%, "5", 1.5, true, {a: 1}]}
  list: {type: array, minItems: 1, maxItems: 2, items: {type: string}, examples: [[], [a], [a, b, c], [null], [[{a: 1}]]]}
  filledList: {type: array, items: {type: string, default: x}, examples: [[null, a]]}
  nullableItems: {type: array, items: {type: string, nullable: true}, examples: [[null, a]]}
  map:
    type: object
    minProperties: 1
    maxProperties: 2
    additionalProperties: {type: integer, default: 0}
    examples: [{}, {a: null}, {a: 1, b: 2, c: 3}, {a.b: x}, [{a: 1}]]
  closed: {type: object, additionalProperties: false, examples: [{}, {a: 1}, [{a: 1}]]}
  anything: {x-kubernetes-preserve-unknown-fields: true, examples: [1, null, [{a: null}], {a: {b: null}}]}
  partly:
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties: {known: {type: object, properties: {a: {type: string}}}}
    examples: [{other: {x: 1}, known: {a: a, b: b}}, [{a: 1}]]
  preservingList:
    type: array
    x-kubernetes-preserve-unknown-fields: true
    items: {type: object, properties: {known: {type: object, properties: {a: {type: string}}}}}
    examples: [[{other: 1, known: {b: 1}}]]
  all: {type: string, allOf: [{minLength: 2}, {pattern: ^a}], examples: [ab, a, b]}
  any:
    type: object
    properties: {a: {type: integer}, b: {type: string}}
    anyOf: [{required: [a]}, {required: [b], properties: {b: {minLength: 2}}}]
    examples: [{a: 1}, {b: bb}, {}, {b: b}]
  one:
    type: object
    properties: {a: {type: integer}, b: {type: integer}}
    oneOf: [{required: [a]}, {required: [b]}]
    examples: [{a: 1}, {}, {a: 1, b: 1}]
  never: {type: string, not: {enum: [root]}, examples: [ann, root]}
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}, examples: [[a, b], [a, b, a, a, b]]}
  objectSet:
    type: array
    x-kubernetes-list-type: set
    items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: integer}}}
    examples: [[{a: 1}, {a: 2}], [{a: 1}, {a: 1}]]
  ports:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [port, protocol]
    items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
    examples: [[{port: 1}, {port: 1, protocol: UDP}], [{port: 1}, {port: 1, protocol: TCP}], [{}, {}], [1], [null, null]]
  sets:
    type: object
    additionalProperties: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
    examples: [{a: [1]}, {a: [1, 1]}]
  embedded:
    type: object
    x-kubernetes-embedded-resource: true
    properties: {data: {type: string}}
    examples:
      - {apiVersion: v1, kind: Secret, metadata: {name: a, lables: {}}, data: x, other: 1}
      - {}
      - {apiVersion: a/b/c, kind: not a kind}
      - {apiVersion: "", kind: ""}
      - {apiVersion: v1, kind: A, metadata: {name: a/b, namespace: No Good, labels: {a b: c}}}
