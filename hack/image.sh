#!/usr/bin/env bash
# Packs the server as an OCI image archive, which `docker load` reads too. The same binary gives the same bytes.
set -euo pipefail

usage="usage: $0 SERVER_BINARY ARCHIVE"
server=${1:?$usage}
archive=${2:?$usage}
version=$("$server" --version | cut -d' ' -f2)
case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) architecture=$(uname -m) ;;
esac

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/layout/blobs/sha256" "$(dirname "$archive")"

pack() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -c -C "$@"; }

# Stores its input, and prints the digest.
store() {
  local digest
  digest=$(tee "$work/blob" | sha256sum | cut -d' ' -f1)
  mv "$work/blob" "$work/layout/blobs/sha256/$digest"
  echo "$digest"
}

# describe TYPE DIGEST
describe() {
  printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d' \
    "$1" "$2" "$(wc -c <"$work/layout/blobs/sha256/$2")"
}

"$(dirname "$0")/image-root.sh" "$server" "$work/root"
layer=$(pack "$work/root" . | store)
config=$(store <<END
{"architecture": "$architecture", "os": "linux",
 "config": {"User": "65532:65532", "ExposedPorts": {"8443/tcp": {}}, "Entrypoint": ["/apps-apiserver"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]}}
END
)
manifest=$(store <<END
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json",
 "config": {$(describe config.v1+json "$config")}, "layers": [{$(describe layer.v1.tar "$layer")}]}
END
)
cat >"$work/layout/index.json" <<END
{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json",
 "manifests": [{$(describe manifest.v1+json "$manifest"), "annotations": {
   "io.containerd.image.name": "docker.io/library/apps-apiserver:$version", "org.opencontainers.image.ref.name": "$version"}}]}
END
cat >"$work/layout/manifest.json" <<END
[{"Config": "blobs/sha256/$config", "RepoTags": ["apps-apiserver:$version"], "Layers": ["blobs/sha256/$layer"]}]
END
echo '{"imageLayoutVersion": "1.0.0"}' >"$work/layout/oci-layout"
pack "$work/layout" oci-layout index.json manifest.json blobs >"$archive"
