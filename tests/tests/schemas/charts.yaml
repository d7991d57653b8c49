# Keywords and formats, each with values to judge. One without `drafts` is tried in all, also where it means nothing.
types: {schema: {type: [integer, "null"]}, examples: [1, 1.0, 1.5, null, "1", 1e30]}
choice: {schema: {enum: [1, [a], {a: null}, null]}, examples: [1.0, [a], {a: null}, null, {}, "1"]}
constant: {schema: {const: {a: 1}}, examples: [{a: 1}, {a: 2}]}
range: {schema: {minimum: 0.5, maximum: 2, multipleOf: 0.1}, examples: [0, 0.7, 0.75, 2, 3, x]}
flagged: {drafts: "4", schema: {minimum: 1, exclusiveMinimum: true}, examples: [1, 2]}
exclusive: {drafts: 6 7 2019 2020, schema: {exclusiveMinimum: 1, exclusiveMaximum: 3}, examples: [1, 2, 3]}
text: {schema: {minLength: 2, maxLength: 2, pattern: '^\pL+$'}, examples: [é, éé, ééé, "12"]}
unique: {schema: {uniqueItems: true, minItems: 1, maxItems: 2}, examples: [[], [1, 1.0], [{a: 1}, {a: 2}], [1, 2, 3]]}
tuple: {drafts: 4 6 7 2019, schema: {items: [{type: string}], additionalItems: false}, examples: [[], [a], [1], [a, b]]}
prefix: {schema: {prefixItems: [{type: string}], items: {type: integer}}, examples: [[a, 1], [1], [a, b]]}
contains: {schema: {contains: {type: string}, minContains: 2, maxContains: 3}, examples: [[], [a], [a, b], [a, b, c, d]]}
counted: {schema: {minProperties: 1, maxProperties: 1, required: [a]}, examples: [{}, {a: null}, {b: 1}, {a: 1, b: 1}]}
patterns:
  schema: {properties: {ab: {minimum: 1}}, patternProperties: {^a: {type: integer}}, additionalProperties: false}
  examples: [{ab: 1, ac: 0}, {ab: 1.5}, {ab: 0}, {b: 1}]
dependencies: {schema: {dependencies: {a: [b], c: {required: [d]}}}, examples: [{a: 1}, {a: 1, b: 1}, {c: 1}, {d: 1}]}
dependent: {schema: {dependentRequired: {a: [b]}, dependentSchemas: {c: {required: [d]}}}, examples: [{a: 1}, {c: 1}, {c: 1, d: 1}]}
combined: {schema: {oneOf: [{minimum: 5}, {multipleOf: 2}], not: {enum: [7]}, anyOf: [{maximum: 8}, {minimum: 11}]}, examples: [2, 3, 6, 7, 9, 11]}
condition: {schema: {if: {minimum: 5}, then: {multipleOf: 2}, else: {multipleOf: 3}}, examples: [6, 7, 3, 4]}
siblings: {schema: {$ref: "#/definitions/whole", maximum: 1}, examples: [1, 2, x]}
sealed:
  schema: {anyOf: [{properties: {a: {type: integer}}}, {properties: {b: {}}}], unevaluatedProperties: false}
  examples: [{a: 1, b: 1}, {a: x}, {c: 1}]
sealedList: {schema: {contains: {type: string}, unevaluatedItems: false}, examples: [[a], [a, 1]]}
foreign: {schema: {type: string, nullable: true, x-kubernetes-int-or-string: true}, examples: [a, null, 1]}
pointer: {schema: {format: json-pointer}, examples: ["", /a~1b, a, /~2]}
relative: {schema: {format: relative-json-pointer}, examples: ["0#", 1/a, 01/a, /a]}
uuid: {schema: {format: uuid}, examples: [123e4567-e89b-12d3-a456-426614174000, 123e4567e89b12d3a456426614174000]}
duration: {schema: {format: duration}, examples: [P1Y2DT3S, P2W, P, PT, P1S, 1h]}
period: {schema: {format: period}, examples: ["2024-01-01T00:00:00Z/P1D", P1D/P1D]}
ipv4: {schema: {format: ipv4}, examples: [10.0.0.1, 010.0.0.1, 1.2.3, 5]}
ipv6: {schema: {format: ipv6}, examples: ["::1", "fe80::1%eth0", 1.2.3.4]}
hostname: {schema: {format: hostname}, examples: [ab-c, a.b., -a, a_b, ""]}
email: {schema: {format: email}, examples: [a@b, "a@[1.2.3.4]", '"a b"@c', a, a..b@c, "Ann <a@b>"]}
date: {schema: {format: date}, examples: ["2024-02-29", "2023-02-29"]}
time: {schema: {format: time}, examples: ["10:00:00Z", "00:59:60+01:00", "10:00:60Z", "10:00:00"]}
dateTime: {schema: {format: date-time}, examples: ["2024-01-01t10:00:00.5+02:00", "2024-01-01 10:00:00Z"]}
uri: {schema: {format: uri}, examples: ["https://a/b c#d", "urn:a", "http://[::1]:80/", /a, "", "http://a b", "http://::1/", "a:b#%zz"]}
reference: {schema: {format: uri-reference}, examples: [a/b, "", "#a", //a/b, "a b", 'a\b', "%zz", "1:b", "//a b"]}
template: {schema: {format: uri-template}, examples: ["/a/{b}", "/a/{b"]}
semver: {schema: {format: semver}, examples: [1.2.3-rc.1+a, v1.2.3, 1.02.3]}
regex: {schema: {format: regex}, examples: ["^a+$", "(?!a)", "["]}
---
# Merging: nulls at each level, lists that replace, and YAML 1.1 in the chart's values.
schema:
  type: object
  additionalProperties: false
  required: [image]
  properties:
    enabled: {type: boolean}
    mode: {enum: [420]}
    unset: {type: string}
    plain: {type: string}
    args: {type: array, maxItems: 2, items: {type: object, properties: {a: {type: string}}}}
    labels: {type: object, maxProperties: 2, additionalProperties: {type: string}}
    image:
      type: object
      required: [repository]
      properties: {repository: {type: string}, tag: {type: string}, pull: {type: object, properties: {policy: {type: string}}}}
  if: {properties: {enabled: {const: false}}, required: [enabled]}
  then: {properties: {labels: {maxProperties: 0}}}
values: |
  enabled: yes
  mode: 0644
  unset:
  args: [{a: b}]
  labels: {app: a, gone: ~}
  image: &image {repository: nginx, tag: ~, pull: {policy: Always}}
examples:
  - {}
  - {unset: null}
  - {plain: null}
  - {image: null}
  - {image: {repository: null}}
  - {image: {tag: null}}
  - {image: {pull: {policy: null}}}
  - {image: {pull: null}}
  - {image: nginx}
  - {labels: {b: b}}
  - {labels: {b: b, c: c}}
  - {labels: {app: null, b: b, c: c}}
  - {labels: {gone: null}}
  - {args: [{a: null}]}
  - {args: [{}, {}]}
  - {enabled: false}
  - {enabled: false, labels: {app: null}}
  - {enabled: {a: 1}}
