#!/usr/bin/env bash
# `cargo test` with these arguments, but the suites that need Flux go last, so that it compiles while the others run.
# They are those whose names start with `flux`.
set -euo pipefail

# Cargo starts each suite through this script.
if [ "${1:-}" = --runner ]; then
  shift
  case ${1##*/} in
  flux*) echo "put off until Flux is installed" && echo "${*@Q}" >>"$DEFERRED_SUITES" && exit ;;
  *) exec "$@" ;;
  esac
fi

cd "$(dirname "$0")/.."
DEFERRED_SUITES=$(mktemp)
export DEFERRED_SUITES
# The control plane's heaps are small here, and at Go's default it would spend much of its time collecting them.
export GOGC=${GOGC:-400} GOMEMLIMIT=${GOMEMLIMIT:-2GiB}

# In a process group of its own, to be stopped with its compilers. If it fails, the second try below says why.
set -m
hack/install-flux.sh </dev/null >/dev/null 2>&1 &
set +m
installer=$!
trap 'kill -- -$installer 2>/dev/null || true; rm -f "$DEFERRED_SUITES"' EXIT

status=0
"${CARGO:-cargo}" build --locked --workspace --all-targets
"${CARGO:-cargo}" test --config "target.'cfg(unix)'.runner=['$PWD/hack/test.sh', '--runner']" \
  --locked --workspace --no-fail-fast "$@" || status=$?
mapfile -t suites <"$DEFERRED_SUITES"
if [ ${#suites[@]} -eq 0 ]; then exit $status; fi

hack/install-flux.sh --check || echo "waiting for Flux to compile" >&2
if hack/install-flux.sh; then
  for suite in "${suites[@]}"; do
    echo "     Running $suite" >&2
    (cd tests && eval "$suite") || status=$?
  done
else
  echo "Flux cannot be installed, so these suites were LEFT OUT:" >&2
  sed -E "s|^.*/deps/([^-]*)-.*|  \1|" "$DEFERRED_SUITES" >&2
  if [ "${CI:-}" = true ]; then status=1; fi
fi
exit $status
