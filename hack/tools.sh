#!/usr/bin/env bash
# Prints a PATH that has the named tools. Those that PATH lacks are installed into .tools/,
# from conda-forge or, for promtool, from Debian.
#
#   PATH=$(hack/tools.sh etcd kube-apiserver kube-controller-manager kubectl) || exit
#
# A first argument such as kubernetes=1.30.3 installs that version's programs, whatever PATH has.
set -euo pipefail

kubernetes=1.34.3
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

fail() {
  echo "hack/tools.sh: $*" >&2
  exit 1
}

# provide TOOL PACKAGE... installs the packages, once, and puts them first on PATH.
provide() {
  local tool=$1 prefix=$tools/${2/=/-}
  shift
  if [[ ! -x $prefix/bin/$tool ]]; then
    command -v micromamba >/dev/null ||
      fail "$tool is not on PATH. Install it, or install micromamba, which will fetch it from conda-forge."
    echo "Installing $* into $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
      fail "could not install $* from conda-forge"
    [[ -x $prefix/bin/$tool ]] || fail "$* did not provide $tool"
  fi
  PATH=$prefix/bin:$PATH
}

# conda-forge has no promtool. Debian's package is only unpacked, so no service is installed.
provide_promtool() {
  local prefix=$tools/promtool package=promtool
  if [[ ! -x $prefix/usr/bin/promtool ]]; then
    command -v apt-get >/dev/null || fail "promtool is not on PATH. It comes with Prometheus."
    apt-cache show prometheus >/dev/null 2>&1 || apt-get update -qq >&2
    [[ -n $(apt-cache search --names-only '^promtool$') ]] || package=prometheus
    mkdir -p "$prefix"
    (cd "$prefix" && { apt-get download -qq "$package" || { apt-get update -qq && apt-get download -qq "$package"; }; } &&
      dpkg-deb --extract ./*.deb . && rm ./*.deb) >&2 || fail "could not fetch $package from Debian"
  fi
  PATH=$prefix/usr/bin:$PATH
}

provide_kubernetes() { provide "$1" "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes"; }

if [[ ${1:-} == kubernetes=* ]]; then
  kubernetes=${1#*=}
  shift
  provide_kubernetes kube-apiserver
fi

# kubectl comes last, so that a server installed here brings its own, ahead of any other on PATH.
for tool in "$@"; do
  [[ $tool == kubectl ]] && want_kubectl=yes && continue
  command -v "$tool" >/dev/null && continue
  case $tool in
  kube-apiserver | kube-controller-manager | kube-scheduler | kubelet | kube-proxy) provide_kubernetes "$tool" ;;
  etcd | golangci-lint | crane | opa) provide "$tool" "$tool" ;;
  helm) provide helm kubernetes-helm ;;
  promtool) provide_promtool ;;
  *) fail "$tool is not on PATH, and is not a tool that this script installs" ;;
  esac
done
if [[ -n ${want_kubectl:-} ]] && ! command -v kubectl >/dev/null; then
  provide kubectl "kubernetes-client=$kubernetes"
fi
echo "$PATH"
