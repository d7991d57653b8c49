# Generated from crates/api. To update it: UPDATE_CRD=1 cargo test -p apps-api --test crd
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applicationdefinitions.example.io
spec:
  group: example.io
  names:
    kind: ApplicationDefinition
    plural: applicationdefinitions
    shortNames:
    - appdef
    singular: applicationdefinition
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.application.kind
      name: Kind
      type: string
    - jsonPath: .status.conditions[?(@.type=="Established")].status
      name: Established
      type: string
    - jsonPath: .status.conditions[?(@.type=="Established")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="ChartReady")].status
      name: ChartReady
      type: string
    - jsonPath: .status.rollout.updated
      name: Updated
      type: integer
    - jsonPath: .status.rollout.pending
      name: Pending
      type: integer
    - jsonPath: .status.rollout.held
      name: Held
      type: integer
    - jsonPath: .status.rollout.failed
      name: Failed
      type: integer
    - jsonPath: .status.versionSummary
      name: Versions
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Stalled")].message
      name: Problem
      type: string
    - jsonPath: .status.chartSource.name
      name: Chart
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Established")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "A kind that tenants can use: its names, its schema and the Helm chart that installs it."
        properties:
          spec:
            description: "A kind that tenants can use: its names, its schema and the Helm chart that installs it."
            properties:
              application:
                description: The API that tenants see.
                properties:
                  categories:
                    description: Categories for kubectl. Every kind is also in "allapps".
                    items:
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                  chartValues:
                    description: >-
                      The chart's values.yaml as text. valuesSchema judges the values merged over it.
                      It installs nothing.
                    nullable: true
                    type: string
                  disableLogs:
                    description: >-
                      Turns off the log subresource, for a chart whose pods log what tenants may not
                      see.
                    type: boolean
                  expose:
                    description: The only paths that tenants may set, such as .auth.database. Empty means all.
                    items:
                      type: string
                    type: array
                  hints:
                    description: Keywords added at paths, so that an imported schema stays unmodified.
                    items:
                      description: Keywords added to the schema at one path.
                      properties:
                        path:
                          description: A path below spec, such as .ports[*].protocol.
                          type: string
                        schema:
                          description: The keywords.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - path
                      - schema
                      type: object
                    type: array
                  kind:
                    description: The kind, such as Redis. Immutable.
                    maxLength: 59
                    pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: kind is immutable
                      rule: self == oldSelf
                  openAPISchema:
                    description: The schema of spec as text, under the rules of a CRD.
                    nullable: true
                    type: string
                  plural:
                    description: The resource's name in URLs and RBAC rules, such as redises. Immutable.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: plural is immutable
                      rule: self == oldSelf
                  printerColumns:
                    description: More columns for kubectl get.
                    items:
                      description: A column of kubectl get, as in a CRD's additionalPrinterColumns.
                      properties:
                        description:
                          description: What the column shows.
                          nullable: true
                          type: string
                        format:
                          description: An OpenAPI format of the type.
                          nullable: true
                          type: string
                        jsonPath:
                          description: Where the cell is in the object, such as .spec.replicas.
                          minLength: 1
                          type: string
                        name:
                          description: The heading.
                          minLength: 1
                          type: string
                        priority:
                          description: Above 0, the column shows only under -o wide.
                          format: int32
                          nullable: true
                          type: integer
                        type:
                          description: The type of the cells.
                          enum:
                          - boolean
                          - date
                          - integer
                          - number
                          - string
                          type: string
                      required:
                      - jsonPath
                      - name
                      - type
                      type: object
                    type: array
                  protect:
                    description: Protects each object from deletion, unless its annotation says otherwise.
                    type: boolean
                  scale:
                    description: Turns on the scale subresource.
                    nullable: true
                    properties:
                      specReplicasPath:
                        description: Where the number of replicas is, such as .spec.replicas.
                        pattern: ^\.spec(\.[^.\[\]]+)+$
                        type: string
                    required:
                    - specReplicasPath
                    type: object
                  shortNames:
                    description: Short names for kubectl.
                    items:
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    type: array
                  singular:
                    description: The singular name for kubectl. The default is the kind in lower case.
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  validations:
                    description: CEL rules in a CRD's form, where self is the whole object.
                    items:
                      description: >-
                        ValidationRule describes a validation rule written in the CEL expression
                        language.
                      properties:
                        fieldPath:
                          description: "fieldPath represents the field path returned when the validation fails. It must be a relative JSON path (i.e. with array notation) scoped to the location of this x-kubernetes-validations extension in the schema and refer to an existing field. e.g. when validation checks if a specific attribute `foo` under a map `testMap`, the fieldPath could be set to `.testMap.foo` If the validation checks two lists must have unique attributes, the fieldPath could be set to either of the list: e.g. `.testList` It does not support list numeric index. It supports child operation to refer to an existing field currently. Refer to [JSONPath support in Kubernetes](https://kubernetes.io/docs/reference/kubectl/jsonpath/) for more info. Numeric index of array is not supported. For field name which contains special characters, use `['specialName']` to refer the field name. e.g. for attribute `foo.34$` appears in a list `testList`, the fieldPath could be set to `.testList['foo.34$']`"
                          type: string
                        message:
                          description: "Message represents the message displayed when validation fails. The message is required if the Rule contains line breaks. The message must not contain line breaks. If unset, the message is \"failed rule: {Rule}\". e.g. \"must be a URL with the host matching spec.host\""
                          type: string
                        messageExpression:
                          description: "MessageExpression declares a CEL expression that evaluates to the validation failure message that is returned when this rule fails. Since messageExpression is used as a failure message, it must evaluate to a string. If both message and messageExpression are present on a rule, then messageExpression will be used if validation fails. If messageExpression results in a runtime error, the runtime error is logged, and the validation failure message is produced as if the messageExpression field were unset. If messageExpression evaluates to an empty string, a string with only spaces, or a string that contains line breaks, then the validation failure message will also be produced as if the messageExpression field were unset, and the fact that messageExpression produced an empty string/string with only spaces/string with line breaks will be logged. messageExpression has access to all the same variables as the rule; the only difference is the return type. Example: \"x must be less than max (\"+string(self.max)+\")\""
                          type: string
                        optionalOldSelf:
                          description: |-
                            optionalOldSelf is used to opt a transition rule into evaluation even when the object is first created, or if the old object is missing the value.

                            When enabled `oldSelf` will be a CEL optional whose value will be `None` if there is no old value, or when the object is initially created.

                            You may check for presence of oldSelf using `oldSelf.hasValue()` and unwrap it after checking using `oldSelf.value()`. Check the CEL documentation for Optional types for more information: https://pkg.go.dev/github.com/google/cel-go/cel#OptionalTypes

                            May not be set unless `oldSelf` is used in `rule`.
                          type: boolean
                        reason:
                          description: "reason provides a machine-readable validation failure reason that is returned to the caller when a request fails this validation rule. The HTTP status code returned to the caller will match the reason of the reason of the first failed validation rule. The currently supported reasons are: \"FieldValueInvalid\", \"FieldValueForbidden\", \"FieldValueRequired\", \"FieldValueDuplicate\". If not set, default to use \"FieldValueInvalid\". All future added reasons must be accepted by clients when reading this value and unknown reasons should be treated as FieldValueInvalid."
                          type: string
                        rule:
                          description: |-
                            Rule represents the expression which will be evaluated by CEL. ref: https://github.com/google/cel-spec The Rule is scoped to the location of the x-kubernetes-validations extension in the schema. The `self` variable in the CEL expression is bound to the scoped value. Example: - Rule scoped to the root of a resource with a status subresource: {"rule": "self.status.actual <= self.spec.maxDesired"}

                            If the Rule is scoped to an object with properties, the accessible properties of the object are field selectable via `self.field` and field presence can be checked via `has(self.field)`. Null valued fields are treated as absent fields in CEL expressions. If the Rule is scoped to an object with additionalProperties (i.e. a map) the value of the map are accessible via `self[mapKey]`, map containment can be checked via `mapKey in self` and all entries of the map are accessible via CEL macros and functions such as `self.all(...)`. If the Rule is scoped to an array, the elements of the array are accessible via `self[i]` and also by macros and functions. If the Rule is scoped to a scalar, `self` is bound to the scalar value. Examples: - Rule scoped to a map of objects: {"rule": "self.components['Widget'].priority < 10"} - Rule scoped to a list of integers: {"rule": "self.values.all(value, value >= 0 && value < 100)"} - Rule scoped to a string value: {"rule": "self.startsWith('kube')"}

                            The `apiVersion`, `kind`, `metadata.name` and `metadata.generateName` are always accessible from the root of the object and from any x-kubernetes-embedded-resource annotated objects. No other metadata properties are accessible.

                            Unknown data preserved in custom resources via x-kubernetes-preserve-unknown-fields is not accessible in CEL expressions. This includes: - Unknown field values that are preserved by object schemas with x-kubernetes-preserve-unknown-fields. - Object properties where the property schema is of an "unknown type". An "unknown type" is recursively defined as:
                              - A schema with no type and x-kubernetes-preserve-unknown-fields set to true
                              - An array where the items schema is of an "unknown type"
                              - An object where the additionalProperties schema is of an "unknown type"

                            Only property names of the form `[a-zA-Z_.-/][a-zA-Z0-9_.-/]*` are accessible. Accessible property names are escaped according to the following rules when accessed in the expression: - '__' escapes to '__underscores__' - '.' escapes to '__dot__' - '-' escapes to '__dash__' - '/' escapes to '__slash__' - Property names that exactly match a CEL RESERVED keyword escape to '__{keyword}__'. The keywords are:
                            	  "true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if",
                            	  "import", "let", "loop", "package", "namespace", "return".
                            Examples:
                              - Rule accessing a property named "namespace": {"rule": "self.__namespace__ > 0"}
                              - Rule accessing a property named "x-prop": {"rule": "self.x__dash__prop > 0"}
                              - Rule accessing a property named "redact__d": {"rule": "self.redact__underscores__d > 0"}

                            Equality on arrays with x-kubernetes-list-type of 'set' or 'map' ignores element order, i.e. [1, 2] == [2, 1]. Concatenation on arrays with x-kubernetes-list-type use the semantics of the list type:
                              - 'set': `X + Y` performs a union where the array positions of all elements in `X` are preserved and
                                non-intersecting elements in `Y` are appended, retaining their partial order.
                              - 'map': `X + Y` performs a merge where the array positions of all keys in `X` are preserved but the values
                                are overwritten by values in `Y` when the key sets of `X` and `Y` intersect. Elements in `Y` with
                                non-intersecting keys are appended, retaining their partial order.

                            If `rule` makes use of the `oldSelf` variable it is implicitly a `transition rule`.

                            By default, the `oldSelf` variable is the same type as `self`. When `optionalOldSelf` is true, the `oldSelf` variable is a CEL optional
                             variable whose value() is the same type as `self`.
                            See the documentation for the `optionalOldSelf` field for details.

                            Transition rules by default are applied only on UPDATE requests and are skipped if an old value could not be found. You can opt a transition rule into unconditional evaluation by setting `optionalOldSelf` to true.
                          type: string
                      required:
                      - rule
                      type: object
                    type: array
                  valuesSchema:
                    description: >-
                      A chart's values.schema.json as text, under Helm's rules. Beside an
                      openAPISchema it judges the computed values.
                    nullable: true
                    type: string
                required:
                - kind
                - plural
                type: object
              dashboard:
                description: Stored for other tools. The server does not read it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ingresses:
                description: Stored for other tools. The server does not read it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              outputs:
                additionalProperties:
                  type: string
                description: What an application tells those who use it, by name. Strings hold CEL in ${...}.
                type: object
              policies:
                additionalProperties:
                  description: What a policy's finding leads to.
                  enum:
                  - Error
                  - Warn
                  - "Off"
                  type: string
                description: Levels of the built-in policies by name, over the server's posture.
                type: object
              release:
                description: The HelmRelease that stores each object.
                properties:
                  chart:
                    description: The chart's address. The server keeps the Flux sources for it.
                    nullable: true
                    properties:
                      insecure:
                        description: Whether the registry is reached without TLS.
                        type: boolean
                      name:
                        description: The chart's name.
                        maxLength: 250
                        minLength: 1
                        type: string
                      repository:
                        description: >-
                          An oci:// address without the chart's name, or the http(s):// address of a Helm
                          repository.
                        maxLength: 2048
                        pattern: ^(oci|https?)://.+$
                        type: string
                      secretRef:
                        description: >-
                          A Secret in the server's namespace with the credentials, as a Flux
                          HelmRepository takes them.
                        nullable: true
                        properties:
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      version:
                        description: One exact version, such as 2.1.0.
                        maxLength: 128
                        minLength: 1
                        type: string
                    required:
                    - name
                    - repository
                    - version
                    type: object
                  chartRef:
                    description: "Instead of chart: a Flux source that you keep."
                    nullable: true
                    properties:
                      apiVersion:
                        description: The source's API version.
                        nullable: true
                        type: string
                      kind:
                        description: The source's kind.
                        enum:
                        - OCIRepository
                        - HelmChart
                        - ExternalArtifact
                        type: string
                      name:
                        description: The source's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: The source's namespace. The default is the namespace of each object.
                        maxLength: 63
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  healthCheckExprs:
                    description: CEL expressions by which Flux judges the health of custom resources.
                    items:
                      description: How Flux judges the health of one kind of resource.
                      properties:
                        apiVersion:
                          description: The resource's API version.
                          type: string
                        current:
                          description: True when the resource is healthy.
                          type: string
                        failed:
                          description: True when the resource has failed.
                          nullable: true
                          type: string
                        inProgress:
                          description: True while the resource is on its way.
                          nullable: true
                          type: string
                        kind:
                          description: The resource's kind.
                          nullable: true
                          type: string
                      required:
                      - apiVersion
                      - current
                      type: object
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the release, such as Flux's shard key.
                    type: object
                  mergeSpec:
                    description: Whether the chart gets the object's spec as well as values. The default is true.
                    nullable: true
                    type: boolean
                  prefix:
                    default: ""
                    description: >-
                      Goes before an object's name to make the release's name. May be empty.
                      Immutable.
                    maxLength: 52
                    pattern: ^([a-z0-9][-a-z0-9]*)?$
                    type: string
                    x-kubernetes-validations:
                    - message: prefix is immutable
                      rule: self == oldSelf
                  template:
                    description: Other fields of the HelmRelease's spec, merged over the server's defaults.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  values:
                    description: Values for the chart, merged over spec. Strings hold CEL in ${...}.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  waitStrategy:
                    description: How Flux waits for resources. Having healthCheckExprs implies poller.
                    enum:
                    - poller
                    - legacy
                    - null
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set either chart or chartRef
                  rule: has(self.chart) != has(self.chartRef)
              rollout:
                description: How a new chart version or new values go out.
                nullable: true
                properties:
                  minimumVersion:
                    description: No pin holds an application below this chart version.
                    maxLength: 128
                    nullable: true
                    type: string
                  pins:
                    description: >-
                      What tenants may pin. Hold, the default, allows what they run and what their
                      wave has reached.
                    enum:
                    - Hold
                    - Any
                    - None
                    - null
                    nullable: true
                    type: string
                  waves:
                    description: >-
                      The order. An application is in the first wave that selects it, and what none
                      selects goes last.
                    items:
                      description: Applications that upgrade before others.
                      properties:
                        approve:
                          description: Whether to wait after this wave for the operator's approval.
                          type: boolean
                        namespaceSelector:
                          description: By the labels of their namespaces.
                          nullable: true
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        selector:
                          description: By their own labels, which tenants choose.
                          nullable: true
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        soak:
                          description: How long to wait after this wave, such as 10m.
                          nullable: true
                          type: string
                      type: object
                    maxItems: 16
                    type: array
                type: object
              secrets:
                description: Stored for other tools. The server does not read it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              services:
                description: Stored for other tools. The server does not read it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - application
            - release
            type: object
          status:
            description: What the server reports on a definition.
            nullable: true
            properties:
              chartSource:
                description: The Flux source that new releases refer to, unless each has its own.
                nullable: true
                properties:
                  apiVersion:
                    description: The source's API version.
                    nullable: true
                    type: string
                  kind:
                    description: The source's kind.
                    enum:
                    - OCIRepository
                    - HelmChart
                    - ExternalArtifact
                    type: string
                  name:
                    description: The source's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: The source's namespace. The default is the namespace of each object.
                    maxLength: 63
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - kind
                - name
                type: object
              conditions:
                description: >-
                  Established, ChartReady, RolledOut and Terminating; for kstatus also Stalled
                  and Reconciling.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              consent:
                description: The value of the consent annotation that the rollout waits for.
                nullable: true
                type: string
              failing:
                description: The first few applications that fail on what the rollout gave them.
                items:
                  description: An application that the operator should look at.
                  properties:
                    message:
                      default: ""
                      description: The cause.
                      type: string
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    namespace:
                      default: ""
                      description: Its namespace.
                      type: string
                    reason:
                      default: ""
                      description: The cause in one word.
                      type: string
                  type: object
                type: array
              held:
                description: The first few that stay behind.
                items:
                  description: An application that the operator should look at.
                  properties:
                    message:
                      default: ""
                      description: The cause.
                      type: string
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    namespace:
                      default: ""
                      description: Its namespace.
                      type: string
                    reason:
                      default: ""
                      description: The cause in one word.
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                nullable: true
                type: integer
              remainingObjects:
                description: The objects that a deleted definition still waits for.
                format: int64
                nullable: true
                type: integer
              rollout:
                description: How far the release settings have reached existing releases.
                nullable: true
                properties:
                  failed:
                    default: 0
                    description: Updated releases that have failed on the new settings.
                    format: int64
                    type: integer
                  held:
                    default: 0
                    description: "Releases that stay behind: pinned, paused, incompatible or waiting for the operator's consent."
                    format: int64
                    type: integer
                  pending:
                    default: 0
                    description: Releases that will get them.
                    format: int64
                    type: integer
                  updated:
                    default: 0
                    description: Releases that have the definition's settings.
                    format: int64
                    type: integer
                type: object
              versionSummary:
                description: The same in one line.
                nullable: true
                type: string
              versions:
                description: The versions that applications run, the newest first.
                items:
                  description: The applications that run one version.
                  properties:
                    applications:
                      default: 0
                      description: How many run it.
                      format: int64
                      type: integer
                    failing:
                      default: 0
                      description: How many of those fail, for whatever cause.
                      format: int64
                      type: integer
                    version:
                      default: ""
                      description: The chart's version, or the source that a chartRef names.
                      type: string
                  type: object
                type: array
              warnings:
                description: What was simplified or ignored, by schema path.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: ApplicationDefinition
        type: object
    served: true
    storage: true
    subresources:
      status: {}
