# One valid schema with everything that is known to break a consumer of OpenAPI when it is published as it is.
$schema: http://json-schema.org/draft-07/schema#
$id: urn:example:odd
$comment: a comment
type: object
# With `spec` open, v2 would hold none of its fields.
additionalProperties: false
properties:
  open: {type: object, additionalProperties: true}
  closed: {type: object, properties: {a: {type: string}}, additionalProperties: false}
  inItems: {type: array, items: {type: object, additionalProperties: false}}
  inValues: {type: object, additionalProperties: {type: object, additionalProperties: true}}
  inBranches:
    allOf: [{type: object, additionalProperties: true}]
    anyOf: [{additionalProperties: false}, {additionalProperties: true}]
    oneOf: [{additionalProperties: false}]
    not: {additionalProperties: false}
  always: true
  never: false
  types: {type: [string, integer, "null"], nullable: true}
  nothing: {type: "null"}
  bare: {type: array}
  tuple: {type: array, items: [{type: string}, true], additionalItems: false}
  anyItems: {type: array, items: true}
  bounds: {type: number, exclusiveMinimum: 0, maximum: 1e308, multipleOf: 1e-300}
  lengths: {type: string, minLength: 1.0, maxLength: 1e30}
  constant: {const: a, examples: [a], deprecated: true, unheardOf: 1}
  conditional: {if: {required: [a]}, then: {required: [b]}, dependencies: {a: [b]}, patternProperties: {^a: {type: string}}}
  remote: {$ref: "https://schemas.invalid/a.json"}
  escaped: {$ref: "#/definitions/a~1b", type: object}
  inside: {$ref: "#/definitions/a~1b/properties/next"}
  whole: {$ref: "#"}
  text:
    type: string
    description: "a\0b\e[31m\x7f\x85\x92\u2028\uFEFF\uFFFE\uFFFF \U0001F600"
    default: "a\x7fb"
    enum: ["a\x7fb", "\x92"]
    pattern: "\x7f"
  lines: {type: string, default: "a\n\t\r\u2028\u2029b", enum: ["a\n\t\r\u2028\u2029b"]}
  "": {type: string}
  $ref: {type: object, default: {$ref: "#/nowhere", "<<": {a: 1}}}
  "a\n\t\rb": {type: string}
  keyless: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: string}}
  embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  pretender: {type: object, x-kubernetes-group-version-kind: [{group: "", version: v1, kind: ConfigMap}]}
definitions:
  a/b: {type: object, properties: {next: {$ref: "#/definitions/a~1b"}}}
