replicas: 1
memory: 256Mi
eviction: LeastRecent
persistent: false
