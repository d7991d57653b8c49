{name: not JSON, openAPISchema: "{\n  \"type\": object\n}"}
---
{name: not an object, valuesSchema: {type: string}}
---
{name: both dialects, openAPISchema: {}, valuesSchema: {}}
---
{name: chart values that are not a mapping, chartValues: "- a"}
---
{name: an unknown type, openAPISchema: {properties: {a/b: {type: int}}}}
---
{name: a keyword of the wrong type, valuesSchema: {properties: {a: {minimum: "1"}}}}
---
{name: required as a flag, openAPISchema: {allOf: [{}, {required: true}]}}
---
{name: a property that is no schema, openAPISchema: {properties: {a: null}}}
---
{name: a lookahead, valuesSchema: {properties: {a: {pattern: "^(?!a)"}}}}
---
{name: a dangling reference, valuesSchema: {properties: {a: {$ref: "#/$defs/missing"}}}}
---
{name: a hint that matches nothing, openAPISchema: {properties: {a: {type: string}}}, hints: [{path: ".a[*]", schema: {}}]}
---
{name: a bad hint, openAPISchema: {properties: {a: {}}}, hints: [{path: .a, schema: {maxLength: -1}}]}
---
{name: a bad mark, openAPISchema: {properties: {a: {x-apps-templates: "yes"}}}}
---
{name: a bad path, expose: [replicas]}
---
{name: a rule with bad syntax, openAPISchema: {x-kubernetes-validations: [{rule: "self.(("}]}}
---
{name: a rule on a misspelt field, openAPISchema: {properties: {size: {type: integer}}}, validations: [{rule: self.spec.szie > 1}]}
---
{name: a rule that is no condition, validations: [{rule: self.metadata.name}]}
---
{name: an unknown reason, validations: [{rule: "true", reason: Because}]}
---
{name: a fieldPath to nowhere, openAPISchema: {properties: {a: {}}, x-kubernetes-validations: [{rule: "true", fieldPath: .b}]}}
---
{name: a rule that would only sometimes run, openAPISchema: {anyOf: [{}, {x-kubernetes-validations: [{rule: "true"}]}]}}
---
name: a transition rule with no old value to compare
openAPISchema: {properties: {a: {type: array, items: {x-kubernetes-validations: [{rule: self == oldSelf}]}}}}
