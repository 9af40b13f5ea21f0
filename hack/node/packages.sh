#!/usr/bin/env bash
# Installs the Debian packages that run.sh needs and this machine lacks, and starts none of their services.
# With --missing, it only names them.
set -euo pipefail

missing=()
need() { command -v "$2" >/dev/null || missing+=("$1"); }
need containerd containerd
need crun crun
need containernetworking-plugins /usr/lib/cni/bridge
need nftables nft
need iproute2 ip
need openssl openssl
# An image has no libraries, so the busybox of the package busybox will not do.
busybox=$(command -v busybox) && ! ldd "$busybox" >/dev/null 2>&1 || missing+=(busybox-static)

((${#missing[@]} > 0)) || exit 0
if [[ ${1:-} == --missing ]]; then
  echo "${missing[*]}"
  exit
fi

# A package asks this script whether it may start its service. A machine that has its own has decided already.
policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
  trap 'rm -f "$policy"' EXIT
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod +x "$policy"
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove "${missing[@]}"
