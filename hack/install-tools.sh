#!/usr/bin/env bash
# Installs the programs that `make run` and `make test` start, without root.
#
# They go into .tools/<Kubernetes version>/bin, and .tools/bin then points there.
# What is there already, or in $KUBEBUILDER_ASSETS, is not installed again.
set -euo pipefail

usage="usage: $0 KUBERNETES_VERSION PROGRAM..."
version=${1:?$usage}
shift
case $version in
1.30 | 1.32 | 1.34) version=$version.3 ;;
1.33) version=1.33.4 ;;
1.*.*) ;;
*) echo "K8S_VERSION must be 1.30, 1.32, 1.33, 1.34 or a full version such as 1.31.2, not $version" >&2 && exit 2 ;;
esac

# Consistent reads from the watch cache and streaming lists need etcd 3.5.13 or later.
etcd_version=3.5.16
helm_version=4.2.0
registry_version=2.8.3
# Any Go from 1.21 on will do: it fetches the toolchain that hack/tools/ pins.
go_version=1.27.3

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
bin=$tools/$version/bin
os=$(uname -s | tr '[:upper:]' '[:lower:]')
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
mkdir -p "$bin"
scratch=$(mktemp -d "$tools/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# from_conda PROGRAM PACKAGE
from_conda() {
  command -v micromamba >/dev/null || return 1
  local prefix=$tools/conda/${2/=/-}
  [ -x "$prefix/bin/$1" ] ||
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2" || return 1
  ln -sf "$prefix/bin/$1" "$bin/$1"
}

# from_debian PROGRAM PACKAGE: unpacks Debian 13's package, which also runs on Debian 12.
from_debian() {
  grep -qsx ID=debian /etc/os-release || return 1
  local mirror
  # shellcheck disable=SC2016 # These are apt's variables.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk -v suite="$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" '$2 == suite && !seen++ { print $1 }')
  [ -n "$mirror" ] || return 1
  mkdir -p "$scratch/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$scratch/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && (cd "$scratch" && "${apt[@]}" download "$2") &&
    dpkg -x "$scratch/$2"_*.deb "$scratch/$2" && mv "$scratch/$2/usr/bin/$1" "$bin/$1"
}

# download URL CHECKSUMS_URL: into the scratch folder.
download() {
  local file=$scratch/${1##*/} digest
  curl --fail --silent --show-error --location --output "$file" "$1"
  curl --fail --silent --show-error --location --output "$file.sums" "$2"
  digest=$( (sha256sum "$file" 2>/dev/null || shasum -a 256 "$file") | cut -d' ' -f1)
  grep -q "^$digest" "$file.sums" || { echo "$1 does not match its published checksum" >&2 && exit 1; }
}

# from_upstream PROGRAM URL CHECKSUMS_URL [PATH_IN_ARCHIVE]
from_upstream() {
  local file=$scratch/${2##*/}
  download "$2" "$3"
  if [ $# -eq 4 ]; then
    tar -xzf "$file" -C "$scratch" "$4"
    file=$scratch/$4
  fi
  install -m 755 "$file" "$bin/$1"
}

install_program() {
  local url
  case $1 in
  kube-apiserver | kube-controller-manager | kube-scheduler | kubectl)
    local package=kubernetes-server
    [ "$1" != kubectl ] || package=kubernetes-client
    url=https://dl.k8s.io/release/v$version/bin/$os/$arch/$1
    from_conda "$1" "$package=$version" || from_upstream "$1" "$url" "$url.sha256"
    ;;
  helm)
    url=https://get.helm.sh/helm-v$helm_version-$os-$arch.tar.gz
    from_conda helm "kubernetes-helm=$helm_version" || from_upstream helm "$url" "$url.sha256sum" "$os-$arch/helm"
    ;;
  etcd)
    local name=etcd-v$etcd_version-$os-$arch
    url=https://github.com/etcd-io/etcd/releases/download/v$etcd_version
    from_debian etcd etcd-server || from_upstream etcd "$url/$name.tar.gz" "$url/SHA256SUMS" "$name/etcd"
    ;;
  docker-registry)
    url=https://github.com/distribution/distribution/releases/download/v$registry_version
    url=$url/registry_${registry_version}_${os}_$arch.tar.gz
    from_debian docker-registry docker-registry || from_upstream docker-registry "$url" "$url.sha256" registry
    ;;
  go)
    from_conda go go-nocgo && return
    url=https://dl.google.com/go/go$go_version.$os-$arch.tar.gz
    download "$url" "$url.sha256"
    tar -xzf "$scratch/${url##*/}" -C "$tools"
    ln -sf "$tools/go/bin/go" "$bin/go"
    ;;
  lua)
    command -v lua >/dev/null || from_conda lua lua || { echo "install lua with your package manager" >&2 && exit 1; }
    ;;
  shellcheck)
    command -v shellcheck >/dev/null || from_conda shellcheck shellcheck ||
      { echo "install shellcheck with your package manager" >&2 && exit 1; }
    ;;
  *) echo "$usage" >&2 && exit 2 ;;
  esac
}

for program in "$@"; do
  if [ "$program" = go ] && go version 2>/dev/null | grep -Eq 'go1\.(2[1-9]|[3-9][0-9])'; then continue; fi
  if [ ! -x "$bin/$program" ] && [ ! -x "${KUBEBUILDER_ASSETS:-$bin}/$program" ]; then
    echo "installing $program" >&2
    install_program "$program"
  fi
done
ln -sfn "$version/bin" "$tools/bin"
