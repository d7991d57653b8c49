replicaCount: 1
greeting: Hello
