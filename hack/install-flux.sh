#!/usr/bin/env bash
# Compiles the Go tools that hack/tools/ pins: Flux's two controllers, and kwok as the kubelet. Run `make tools` first.
#
# Each goes into .tools/flux/<name>/, with the manifests that it needs from its module.
# With --check, it only tells by its exit code whether all is installed as pinned.
set -euo pipefail
cd "$(dirname "$0")/.."

names=(helm-controller source-controller kwok)
flux=$PWD/.tools/flux
PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PWD/.tools/bin:$PATH

stamp() { cat "hack/tools/$1/go.mod" "hack/tools/$1/go.sum" | cksum; }
is_current() { [ "$(cat "$flux/$1/stamp" 2>/dev/null)" = "$(stamp "$1")" ]; }

all_current() {
  for name in "${names[@]}"; do is_current "$name" || return 1; done
  command -v kube-scheduler >/dev/null
}

# compile NAME: the stamp comes last, so an install that was interrupted is done again.
compile() (
  out=$flux/$1
  cd "hack/tools/$1"
  GOTOOLCHAIN=go$(sed -n 's/^go //p' go.mod)
  export GOTOOLCHAIN CGO_ENABLED=0 GOWORK=off
  rm -rf "$out"
  mkdir -p "$out/crds"
  nice -n 19 go build -buildvcs=false -trimpath -ldflags='-s -w' -o "$out/" tool 2>&1 | sed '/^go: downloading/d' >&2
  cd "$(go list -f '{{.Module.Dir}}' tool)"
  if [ "$1" = kwok ]; then
    install -m 644 kustomize/crd/bases/kwok.x-k8s.io_logs.yaml "$out/crds"
    install -m 644 kustomize/stage/{node/fast/node-initialize,volume/fast/{pv-delete,storage-class}}.yaml "$out"
  else
    install -m 644 config/crd/bases/*.yaml "$out/crds"
  fi
)

if all_current; then exit 0; fi
if [ "${1:-}" = --check ]; then exit 1; fi

# `make run` and `make test` may both be at it.
mkdir -p "$flux"
exec 9>"$flux/lock"
flock 9

hack/install-tools.sh "$(dirname "$(readlink .tools/bin)")" kube-scheduler go
for index in "${!names[@]}"; do
  name=${names[index]}
  if is_current "$name"; then continue; fi
  echo "Flux: compiling $name ($((index + 1)) of ${#names[@]}; all take about 9 minutes on two cores, once)" >&2
  compile "$name"
  stamp "$name" >"$flux/$name/stamp"
done
