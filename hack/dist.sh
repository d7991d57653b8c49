#!/usr/bin/env bash
# Packs the programs, the image and the chart, with their checksums.
set -euo pipefail

usage="usage: $0 FOLDER_OF_THE_PROGRAMS OUTPUT_FOLDER"
programs=$(cd "${1:?$usage}" && pwd)
out=${2:?$usage}
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$root/.tools/bin:$PATH

version=$("$programs/kubectl-appdef" --version | cut -d' ' -f2)
archive=apps-apiserver-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m).tar.gz
image=apps-apiserver-$version-image-$(uname -m).tar

mkdir -p "$out"
tar -czf "$out/$archive" -C "$programs" apps-apiserver kubectl-app kubectl-appdef -C "$root" LICENSE
"$root/hack/image.sh" "$programs/apps-apiserver" "$out/$image"
helm package "$root/charts/apps-apiserver" --destination "$out" >/dev/null
cd "$out"
sha256sum "$archive" "apps-apiserver-$version.tgz" "$image" | tee SHA256SUMS
