# Ten policies of the sort that operators write. Each is bound to the namespace "tenant" and sees every write.
- validations:
    - expression: "['team', 'cost-center'].all(key, key in object.metadata.labels)"
- validations:
    - expression: object.spec.replicas <= int(params.data.maxReplicas)
      messageExpression: "'at most ' + params.data.maxReplicas + ' replicas'"
  paramKind: {apiVersion: v1, kind: ConfigMap}
- validations:
    - expression: object.metadata.name.matches('^[a-z][a-z0-9-]{2,30}$')
- validations:
    - expression: "!quantity(object.spec.size).isGreaterThan(quantity('100Gi'))"
    - expression: oldObject == null || !quantity(object.spec.size).isLessThan(quantity(oldObject.spec.size))
- validations:
    - expression: oldObject == null || object.spec.storageClass == oldObject.spec.storageClass
- variables:
    - {name: registries, expression: "['registry.example.com/', 'mirror.example.com/']"}
  validations:
    - expression: variables.registries.exists(prefix, object.spec.image.startsWith(prefix))
    - expression: "!object.spec.image.endsWith(':latest')"
- validations:
    - expression: object.spec.users.all(name, name != 'postgres' && object.spec.users[name].?password.orValue('').size() >= 12)
- validations:
    - expression: namespaceObject.metadata.labels.tier != 'production' || object.spec.backup.enabled
- matchConditions:
    - {name: not-an-operator, expression: "!('operators' in request.userInfo.groups)"}
  validations:
    - expression: "!object.spec.external || object.spec.allowedRanges.all(range, cidr('10.0.0.0/8').containsCIDR(range))"
- validations:
    - expression: "['cpu', 'memory'].all(name, name in object.spec.resources && isQuantity(object.spec.resources[name]))"
