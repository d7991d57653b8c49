# Each case is an object, then "<health> <reason>: <message>".
- [{apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, status: {observedGeneration: 1, replicas: 1, readyReplicas: 1}},
   "InProgress Progressing: its controller has not seen the latest change"]
- [{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2}}, "InProgress Progressing: 0 of 2 pods are ready"]
- [{apiVersion: apps/v1, kind: Deployment, spec: {paused: true}}, "Current : it is paused"]
- [{apiVersion: apps/v1, kind: Deployment, status: {replicas: 2, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1}},
   "InProgress Progressing: not all its old pods have been replaced"]
- [{apiVersion: apps/v1, kind: Deployment, spec: {progressDeadlineSeconds: 600}, status: {replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1,
    conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: ReplicaSetUpdated}]}},
   "InProgress Progressing: it is not available yet"]
- [{apiVersion: apps/v1, kind: Deployment, status: {replicas: 1, readyReplicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]}},
   "Current : 1 of 1 pods are ready"]
- [{apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: late}]}},
   "Failed ProgressDeadlineExceeded: late"]
- [{apiVersion: apps/v1, kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}}, "InProgress Progressing: 0 of 1 pods are ready"]
- [{apiVersion: apps/v1, kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}, status: {replicas: 1, readyReplicas: 1, updateRevision: b}},
   "Current : 1 of 1 pods are ready"]
- [{apiVersion: apps/v1, kind: StatefulSet, spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}},
   "InProgress Progressing: 1 of 2 pods are up to date"]
- [{apiVersion: apps/v1, kind: StatefulSet, status: {replicas: 1, readyReplicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: b}},
   "InProgress Progressing: its pods are being replaced"]
- [{apiVersion: apps/v1, kind: DaemonSet, status: {desiredNumberScheduled: 0}}, "InProgress Progressing: its controller has not seen it yet"]
- [{apiVersion: apps/v1, kind: DaemonSet, status: {observedGeneration: 1, desiredNumberScheduled: 2, numberReady: 1}}, "InProgress Progressing: 1 of 2 pods are ready"]
- [{apiVersion: batch/v1, kind: Job, status: {startTime: x}}, "InProgress Progressing: it has not completed yet"]
- [{apiVersion: batch/v1, kind: Job, spec: {suspend: true}}, "Current : it is suspended"]
- [{apiVersion: v1, kind: Pod, status: {phase: Running, containerStatuses: [{name: a, restartCount: 3, state: {terminated: {exitCode: 137, reason: OOMKilled, message: the log}}}]}},
   "Failed CrashLoopBackOff: container a is in CrashLoopBackOff: it exited with code 137 (OOMKilled)"]
- [{apiVersion: v1, kind: Pod, status: {phase: Pending, containerStatuses: [{name: a, state: {waiting: {reason: CreateContainerConfigError, message: no such key}}}]}},
   "Failed CreateContainerConfigError: container a is in CreateContainerConfigError: no such key"]
- [{apiVersion: v1, kind: Service, metadata: {deletionTimestamp: x}}, "Terminating Terminating: it is being deleted"]
- [{apiVersion: v1, kind: Service, spec: {type: LoadBalancer, clusterIP: 127.96.0.1}}, "Current : "]
- [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: [{type: NamesAccepted, status: "False", reason: Conflict, message: taken}]}},
   "Failed Conflict: taken"]
- [{apiVersion: a.io/v1, kind: Thing}, "Current : "]
- [{apiVersion: a.io/v1, kind: Thing, status: {conditions: [{type: Ready, status: "False", reason: "not a word", message: why}]}}, "InProgress Progressing: why"]
- [{apiVersion: a.io/v1, kind: Thing, status: {conditions: [{type: Stalled, status: "True", reason: Stuck}]}}, "Failed Stuck: Stalled is True Stuck"]
# These have health checks: one for Db, one for the rest of its group, and one that does not compile.
- [{apiVersion: db.io/v2, kind: Db, status: {phase: Up}}, "Current : "]
- [{apiVersion: db.io/v1, kind: Db, status: {phase: Down}}, "Failed Failed: its health check says that it has failed"]
- [{apiVersion: db.io/v1, kind: Db}, "InProgress Progressing: it does not pass its health check yet"]
- [{apiVersion: db.io/v1, kind: Db, metadata: {generation: 2}, status: {phase: Up, observedGeneration: 1}},
   "InProgress Progressing: its controller has not seen the latest change"]
- [{apiVersion: db.io/v1, kind: User, status: {ok: true}}, "Current : "]
- [{apiVersion: odd.io/v1, kind: Odd}, "Unknown Unknown: the server cannot compile the definition's health check"]
