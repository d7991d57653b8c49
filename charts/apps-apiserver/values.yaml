group: apps.example.io
definitionsGroup: example.io
rbac:
  extraRules: []
