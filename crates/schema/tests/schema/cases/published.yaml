name: through references and allOf
openAPISchema:
  additionalProperties: false
  required: [name, size]
  properties:
    name: {$ref: "#/definitions/name", description: The nearest description wins.}
    size: {allOf: [{type: integer, minimum: 1}, {exclusiveMinimum: 2, default: 3, title: Size}]}
    maybe: {anyOf: [{$ref: "#/definitions/name"}, {type: "null"}]}
    quantity: {type: [integer, string], pattern: "^[0-9]+Gi$"}
    mixed: {type: [boolean, string], x-vendor: 1, examples: [a]}
    mode: {oneOf: [{const: a}, {const: b}]}
    tuple: {type: array, items: [{type: string}, {type: integer}]}
    bare: {type: array}
    labels: {type: object, additionalProperties: {type: string}}
    untyped: {properties: {a: {type: string}}}
    never: false
    tree: {$ref: "#/definitions/tree"}
  definitions:
    name: {type: string, description: A name., enum: [a, b], maxLength: 5.0}
    tree: {type: object, properties: {left: {$ref: "#/definitions/tree"}}}
publish: true
---
name: what the chart supplies is not required, and null removes it
valuesSchema:
  required: [image, licence]
  properties:
    image: {type: object, required: [tag], minProperties: 1, properties: {tag: {type: string}, pull: {enum: [Always, Never]}}}
    licence: {type: string}
chartValues: {image: {tag: "1", pull: Always}}
publish: true
