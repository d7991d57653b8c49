image: {registry: registry.example, tag: stable}
replicaCount: 1
admin: {password: ""}
