# Rules in every form, and every CEL library. Each property's `examples` are sent to both sides, valid or not. Where a
# rule has oldSelf, they are also sent as updates from the first that is accepted.
type: object
properties:
  immutable: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}], examples: [a, b, null]}
  optional:
    type: integer
    x-kubernetes-validations: [{rule: "self >= oldSelf.orValue(3)", optionalOldSelf: true}]
    examples: [2, 5, 4, 6]
  reasons:
    type: object
    properties: {a: {type: integer}, b.c: {type: integer}, map: {type: object, additionalProperties: {type: string}}}
    x-kubernetes-validations:
      - {rule: self.a != 1, reason: FieldValueForbidden, fieldPath: .a}
      - {rule: self.a != 2, reason: FieldValueRequired, fieldPath: "['b.c']", message: needs b.c}
      - {rule: self.a != 3, reason: FieldValueDuplicate, fieldPath: .map.key}
      - {rule: self.a != 4, messageExpression: "self.a == 4 ? 'four' : 'other'"}
      - {rule: self.a != 5, messageExpression: "self.map.missing", message: the fallback}
      - {rule: self.a != 6, messageExpression: "' '"}
    examples: [{a: 0}, {a: 1}, {a: 2}, {a: 3}, {a: 4}, {a: 5}, {a: 6}, {}]
  escaped:
    type: object
    properties: {a-b: {type: integer}, a.b: {type: integer}, a/b: {type: integer}, a__b: {type: integer}, namespace: {type: integer}}
    x-kubernetes-validations:
      - rule: self.a__dash__b + self.a__dot__b + self.a__slash__b + self.a__underscores__b == self.__namespace__
    examples: [{a-b: 1, a.b: 1, a/b: 1, a__b: 1, namespace: 4}, {a-b: 1, a.b: 1, a/b: 1, a__b: 1, namespace: 5}]
  entries:
    type: object
    maxProperties: 5
    additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self > 0}, {rule: self >= oldSelf}]}
    examples: [{a: 2}, {a: 1, b: 1}, {c: 0}]
  volumes:
    type: array
    maxItems: 5
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name]
      properties: {name: {type: string}, size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}
    examples: [[{name: a, size: 5}, {name: b, size: 1}], [{name: b, size: 2}, {name: a, size: 4}], [{name: c, size: 0}]]
  unordered:
    type: array
    maxItems: 5
    x-kubernetes-list-type: set
    items: {type: integer}
    x-kubernetes-validations: [{rule: self == oldSelf}]
    examples: [[1, 2], [2, 1], [1, 3]]
  intOrString:
    x-kubernetes-int-or-string: true
    x-kubernetes-validations: [{rule: "type(self) == int ? self < 10 : self == 'all'"}]
    examples: [1, 10, all, none]
  typed:
    type: object
    properties:
      wait: {type: string, format: duration}
      since: {type: string, format: date-time}
      data: {type: string, format: byte, maxLength: 20}
      ratio: {type: number}
    x-kubernetes-validations:
      - {rule: "!has(self.wait) || self.wait < duration('1h')"}
      - {rule: "!has(self.since) || self.since.getFullYear() > 2020"}
      - {rule: "!has(self.data) || size(self.data) == 1"}
      - {rule: "!has(self.ratio) || self.ratio / 2.0 < 1.0"}
    examples: [{wait: 5m, since: "2024-01-01T00:00:00Z", data: YQ==, ratio: 1}, {wait: 2 days, since: "2019-01-01T00:00:00Z", data: YWI=, ratio: 3}]
  embedded:
    type: object
    x-kubernetes-embedded-resource: true
    x-kubernetes-preserve-unknown-fields: true
    x-kubernetes-validations: [{rule: "self.kind == 'Secret' && self.metadata.name != 'root'"}]
    examples: [{apiVersion: v1, kind: Secret, metadata: {name: a}}, {apiVersion: v1, kind: Secret, metadata: {name: root}}]
  quantity:
    type: string
    maxLength: 20
    x-kubernetes-validations: [{rule: "isQuantity(self) && quantity(self).add(quantity('1Mi')).isLessThan(quantity('1Gi'))"}]
    examples: [500Mi, 1023Mi, "1e3", lots]
  url:
    type: string
    maxLength: 60
    x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https' && url(self).getPort() == ''"}]
    examples: ["https://a.example/b", "https://a.example:8443", "http://a.example", nowhere]
  ip:
    type: string
    maxLength: 40
    x-kubernetes-validations: [{rule: "isIP(self) && ip(self).family() == 4 && cidr('10.0.0.0/8').containsIP(self)"}]
    examples: [10.1.2.3, 11.1.2.3, "::1", 010.1.2.3]
  cidr:
    type: string
    maxLength: 40
    x-kubernetes-validations: [{rule: "isCIDR(self) && cidr(self).prefixLength() >= 16 && cidr(self) == cidr(self).masked()"}]
    examples: [10.1.0.0/16, 10.1.0.1/16, 10.0.0.0/8, 10.0.0.0]
  semver:
    type: string
    maxLength: 20
    x-kubernetes-validations: [{rule: "isSemver(self) && semver(self).isGreaterThan(semver('1.2.3'))"}]
    examples: [1.10.0, 1.2.3-rc.1, v2.0.0]
  format:
    type: string
    maxLength: 20
    x-kubernetes-validations: [{rule: "!format.dns1123Label().validate(self).hasValue()"}]
    examples: [a-b, A_b]
  regex:
    type: string
    maxLength: 20
    x-kubernetes-validations: [{rule: "self.matches('^[a-z]') && self.find('[0-9]+') == '12' && self.findAll('[a-z]').size() < 3"}]
    examples: [a12b, a1, a12bc, "12"]
  strings:
    type: string
    maxLength: 20
    x-kubernetes-validations: [{rule: "self.trim().lowerAscii().replace('a', 'b').indexOf('b,b') == 0"}, {rule: "self.split(',')[0] != 'c'"}]
    examples: [" A,b ", "c,a"]
  lists:
    type: array
    maxItems: 5
    items: {type: integer}
    x-kubernetes-validations: [{rule: "self.isSorted() && self.sum() < 10"}, {rule: "size(self) == 0 || self.min() > 0 && self.indexOf(self.max()) >= 0"}]
    examples: [[1, 2], [2, 1], [5, 6], [0]]
  sets:
    type: array
    maxItems: 5
    items: {type: integer}
    x-kubernetes-validations: [{rule: "sets.contains([1, 2, 3], self) && sets.intersects(self, [1])"}]
    examples: [[1, 3], [2], [1, 4]]
  optionals:
    type: object
    properties: {a: {type: object, properties: {b: {type: integer}}}}
    x-kubernetes-validations: [{rule: "self.?a.?b.orValue(1) > 0"}]
    examples: [{}, {a: {}}, {a: {b: 0}}]
  pairs:
    type: array
    maxItems: 5
    items: {type: integer}
    x-kubernetes-validations: [{rule: "self.all(index, item, item > index) && self.transformList(index, item, item * index).sum() < 9"}]
    examples: [[1, 2], [1, 1], [1, 9]]
