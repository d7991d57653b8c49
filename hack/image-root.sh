#!/usr/bin/env bash
# Fills a folder with all that the image holds: the server, and the C libraries that it loads.
set -euo pipefail

usage="usage: $0 SERVER_BINARY FOLDER"
server=${1:?$usage}
root=${2:?$usage}

umask 022
install -D "$server" "$root/apps-apiserver"
hash ldd
# A static binary lists none.
{ ldd "$server" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | while read -r library; do
  install -D "$library" "$root$library"
  case $library in
  # Before 2.34, glibc loads these only when it resolves a name.
  */libc.so.6) find "${library%/*}/" -maxdepth 1 \( -name libnss_dns.so.2 -o -name libnss_files.so.2 -o -name libresolv.so.2 \) \
    -exec install -t "$root${library%/*}" {} + ;;
  esac
done
