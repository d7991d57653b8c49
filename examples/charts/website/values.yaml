replicaCount: 1
image: {repository: registry.example/website, tag: stable}
extraObjects: []
