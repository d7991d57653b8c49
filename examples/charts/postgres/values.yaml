image: {registry: registry.example, tag: "17"}
database: app
resources: {}
storage: 1Gi
