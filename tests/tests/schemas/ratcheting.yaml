# A schema that replaces an open one. The first example of each property is stored beforehand and breaks it; then every
# example is sent as an update.
type: object
properties:
  size: {type: integer, maximum: 5, examples: [9, 8, 5]}
  mode: {type: string, enum: [a], examples: [b, c, a]}
  mistyped: {type: string, examples: [1, 2, one]}
  ruled: {type: integer, x-kubernetes-validations: [{rule: self > 3}], examples: [1, 2, 4]}
  nested:
    type: object
    properties: {bad: {type: integer, maximum: 1}, other: {type: integer}}
    examples: [{bad: 5}, {bad: 5, other: 1}, {bad: 6}, {}]
  needs:
    type: object
    required: [key]
    properties: {key: {type: string}, other: {type: integer}}
    examples: [{other: 1}, {other: 2}, {key: a}]
  atomic:
    type: array
    maxItems: 5
    items: {type: integer, maximum: 1, x-kubernetes-validations: [{rule: self != 3}]}
    examples: [[5, 3], [5, 3, 0], [3, 5], [0]]
  keyed:
    type: array
    maxItems: 5
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items: {type: object, required: [name], properties: {name: {type: string}, size: {type: integer, maximum: 1}}}
    examples: [[{name: a, size: 5}], [{name: b}, {name: a, size: 5}], [{name: b, size: 5}], [{name: a, size: 6}]]
  entries: {type: object, additionalProperties: {type: string, minLength: 2}, examples: [{a: x}, {a: x, b: xx}, {b: x}]}
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}, examples: [[a, a], [a, a, b]]}
  either:
    type: object
    properties: {a: {type: integer}, b: {type: integer}}
    anyOf: [{properties: {a: {maximum: 1}}}, {properties: {a: {minimum: 9}}}]
    examples: [{a: 5}, {a: 5, b: 1}, {a: 6}]
  both:
    type: object
    properties: {a: {type: integer}, b: {type: integer}}
    allOf: [{properties: {a: {maximum: 1}}}]
    examples: [{a: 5}, {a: 5, b: 1}, {a: 1}]
