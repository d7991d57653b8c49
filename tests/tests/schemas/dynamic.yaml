# Dynamic references. The `appdef` suite also imports these, with each entry of `$defs` that has an `$id` as a file.
name: extended
schema:
  properties: {strict: {$ref: strict.json}, loose: {$ref: tree.json}}
  $defs:
    tree: {$id: tree.json, $dynamicAnchor: node, properties: {data: true, children: {items: {$dynamicRef: "#node"}}}}
    strict: {$id: strict.json, $dynamicAnchor: node, $ref: tree.json, unevaluatedProperties: false}
accepted: [{strict: {children: [{data: 1}]}}, {loose: {children: [{daat: 1}]}}]
refused: [{strict: {children: [{children: [{daat: 1}]}]}}]
---
name: generic
schema:
  properties: {names: {$ref: names.json}, ports: {$ref: ports.json}, flags: {$ref: list.json}}
  $defs:
    list: {$id: list.json, items: {$dynamicRef: "#item"}, $defs: {item: {$dynamicAnchor: item, type: boolean}}}
    names: {$id: names.json, $ref: list.json, $defs: {item: {$dynamicAnchor: item, type: string}}}
    ports: {$id: ports.json, $ref: list.json, $defs: {item: {$dynamicAnchor: item, type: integer}}}
accepted: [{names: [a], ports: [1], flags: [true]}]
refused: [{names: [1]}, {ports: [true]}, {flags: [a]}]
---
name: outermost
schema:
  properties: {dynamic: {$ref: middle.json}, plain: {$ref: plain.json}, both: {$ref: both.json}}
  $defs:
    item: {$dynamicAnchor: item, type: integer}
    middle: {$id: middle.json, $ref: list.json, $defs: {item: {$dynamicAnchor: item, type: string}}}
    list: {$id: list.json, items: {$dynamicRef: "#item"}, $defs: {item: {$dynamicAnchor: item}}}
    plain: {$id: plain.json, items: {$dynamicRef: "#item"}, $defs: {item: {$anchor: item, type: boolean}}}
    both: {$id: both.json, $ref: "#/$defs/small", $dynamicRef: "#item", $defs: {small: {maximum: 5}, item: {$dynamicAnchor: item}}}
accepted: [{dynamic: [1], plain: [true], both: 5}]
refused: [{dynamic: [a]}, {plain: [1]}, {both: 6}, {both: a}]
---
# A resource is in scope when a reference leads into it, and no longer once validation has left it.
name: entered
schema:
  properties:
    inside: {$ref: "names.json#/$defs/entry"}
    after: {allOf: [{$ref: names.json}, {$ref: list.json}]}
  $defs:
    list: {$id: list.json, items: {$dynamicRef: "#item"}, $defs: {item: {$dynamicAnchor: item, type: boolean}}}
    names: {$id: names.json, $defs: {entry: {$ref: list.json}, item: {$dynamicAnchor: item, type: string}}}
accepted: [{inside: [a], after: [true]}]
refused: [{inside: [true]}, {after: [a]}]
---
name: recursive
schema:
  $schema: &draft https://json-schema.org/draft/2019-09/schema
  properties: {strict: {$ref: strict.json}, loose: {$ref: tree.json}, part: {$ref: "tree.json#/properties/children"}}
  $defs:
    tree: {$schema: *draft, $id: tree.json, $recursiveAnchor: true, type: object, properties: {data: true, children: {type: array, items: {$recursiveRef: "#"}}}}
    strict: {$schema: *draft, $id: strict.json, $recursiveAnchor: true, $ref: tree.json, unevaluatedProperties: false}
# Helm returns to the subschema by which it came into the resource, so a part holds lists and not trees.
accepted: [{strict: {children: [{data: 1}]}}, {loose: {children: [{daat: 1}]}}, {part: [[]]}]
refused: [{strict: {children: [{daat: 1}]}}, {part: [{}]}]
---
name: top
schema:
  $dynamicAnchor: node
  properties: {size: {type: integer}, tree: {$ref: tree.json}, again: {$ref: "#"}}
  $defs:
    tree: {$id: tree.json, $dynamicAnchor: node, properties: {next: {$dynamicRef: "#node"}, size: {type: string}}}
accepted: [{tree: {size: a, next: {size: 1}}}]
refused: [{tree: {next: {size: a}}}, {again: {tree: {size: 1}}}]
