# What kwok does in place of a kubelet and a volume provisioner. No container runs: a word in its image chooses its fate.
#
#   unpullable  waits in ImagePullBackOff
#   crashing    exits with 1: CrashLoopBackOff, or a failed pod under restartPolicy Never
#   unready     runs, and neither gets ready nor ends
#   lingering   takes its whole grace period to terminate
#
# Any other is ready at once, or has succeeded if its pod is not to be restarted always.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  # Before the stages that only send an event.
  weight: 1
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
      - {key: '[.spec.containers[].image] == [.status.containerStatuses[]?.image]', operator: In, values: ["false"]}
  steps:
    - patch:
        subresource: status
        root: status
        type: strategic
        template: |
          {{ $now := Now }}
          {{ $policy := .spec.restartPolicy }}
          {{ $uid := .metadata.uid }}
          {{ $pod := printf "%s_%s(%s)" .metadata.name .metadata.namespace $uid }}
          {{ $initialized := true }}{{ $pulled := true }}{{ $failed := false }}{{ $ended := true }}{{ $unready := list }}
          {{ range $list := list "initContainer" "container" }}
          {{ $init := eq $list "initContainer" }}
          {{ $list }}Statuses:
          {{ range index $.spec (print $list "s") }}
          {{ $sidecar := and $init (eq (toString .restartPolicy) "Always") }}
          {{ $ends := and (not $sidecar) (or $init (ne $policy "Always")) }}
          {{ $ready := false }}{{ $restarts := 0 }}
          - name: {{ Quote .name }}
            image: {{ Quote .image }}
            imageID: ""
          {{ if not $initialized }}
            state: {waiting: {reason: PodInitializing}}
          {{ else if contains "unpullable" .image }}
            {{ $pulled = false }}
            state:
              waiting:
                reason: ImagePullBackOff
                message: {{ printf "Back-off pulling image %q: ErrImagePull: rpc error: code = NotFound desc = failed to pull and unpack image %q: not found" .image .image | Quote }}
          {{ else if contains "crashing" .image }}
            {{ if eq $policy "Never" }}{{ $failed = true }}
            state:
            {{ else }}{{ $restarts = 6 }}{{ $ended = false }}
            state:
              waiting:
                reason: CrashLoopBackOff
                message: {{ printf "back-off 5m0s restarting failed container=%s pod=%s" .name $pod | Quote }}
            lastState:
            {{ end }}
              terminated: {reason: Error, exitCode: 1, startedAt: {{ Quote $now }}, finishedAt: {{ Quote $now }}}
          {{ else if and $ends (not (contains "unready" .image)) }}
            {{ $ready = $init }}
            state:
              terminated: {reason: Completed, exitCode: 0, startedAt: {{ Quote $now }}, finishedAt: {{ Quote $now }}}
          {{ else }}
            {{ $ready = not (contains "unready" .image) }}{{ if not $init }}{{ $ended = false }}{{ end }}
            started: true
            state: {running: {startedAt: {{ Quote $now }}}}
          {{ end }}
            ready: {{ $ready }}
            restartCount: {{ $restarts }}
          {{ if not $ready }}{{ if $init }}{{ $initialized = false }}{{ else }}{{ $unready = append $unready .name }}{{ end }}{{ end }}
          {{ end }}
          {{ end }}

          {{ $phase := "Running" }}
          {{ if and $failed (or $ended (not $initialized)) }}{{ $phase = "Failed" }}
          {{ else if not (and $initialized $pulled) }}{{ $phase = "Pending" }}
          {{ else if $ended }}{{ $phase = "Succeeded" }}{{ end }}
          phase: {{ $phase }}
          startTime: {{ Quote $now }}
          hostIP: {{ NodeIPsWith .spec.nodeName | first | Quote }}
          {{ if not .status.podIP }}
          podIP: {{ PodIPsWith .spec.nodeName false $uid .metadata.name .metadata.namespace | first | Quote }}
          {{ end }}
          conditions:
          - {type: Initialized, status: {{ ternary "True" "False" $initialized | Quote }}, lastTransitionTime: {{ Quote $now }}}
          {{ range list "ContainersReady" "Ready" }}
          - type: {{ . }}
            lastTransitionTime: {{ Quote $now }}
            status: {{ ternary "True" "False" (empty $unready) | Quote }}
          {{ if empty $unready }}
            reason: null
            message: null
          {{ else if has $phase (list "Succeeded" "Failed") }}
            reason: {{ ternary "PodFailed" "PodCompleted" $failed }}
          {{ else }}
            reason: ContainersNotReady
            message: "containers with unready status: [{{ join " " $unready }}]"
          {{ end }}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-pull-event}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.status.containerStatuses[]?.state.waiting.reason', operator: In, values: [ImagePullBackOff]}
  steps:
    - event: {type: Warning, reason: Failed, message: "Error: ErrImagePull"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-crash-event}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.status.containerStatuses[]?.state.waiting.reason', operator: In, values: [CrashLoopBackOff]}
  steps:
    - event: {type: Warning, reason: BackOff, message: Back-off restarting failed container}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-terminate}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      # Not after kwok's own delete, which names no UID: a second one could hit a StatefulSet's next pod.
      - {key: '(.metadata.deletionGracePeriodSeconds // 0) > 0', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 0
    durationFrom:
      jq: {expression: 'select(any(.spec.containers[]; .image | contains("lingering"))) | .metadata.deletionTimestamp'}
  steps:
    - delete: true
---
# As an external provisioner, it only makes the volume. kube-controller-manager binds and releases it.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: volume-provision}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchAnnotations: {volume.kubernetes.io/storage-provisioner: kwok.x-k8s.io/volume}
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .spec.volumeName, operator: DoesNotExist}
  steps:
    - apply:
        template: |
          apiVersion: v1
          kind: PersistentVolume
          metadata:
            name: pvc-{{ .metadata.uid }}
            annotations: {pv.kubernetes.io/provisioned-by: kwok.x-k8s.io/volume}
          spec:
            storageClassName: {{ Quote .spec.storageClassName }}
            accessModes: {{ toJson .spec.accessModes }}
            volumeMode: {{ .spec.volumeMode }}
            capacity: {storage: {{ Quote .spec.resources.requests.storage }}}
            persistentVolumeReclaimPolicy: Delete
            csi: {driver: kwok.x-k8s.io, volumeHandle: {{ Quote .metadata.uid }}}
            claimRef: {namespace: {{ Quote .metadata.namespace }}, name: {{ Quote .metadata.name }}, uid: {{ Quote .metadata.uid }}}
