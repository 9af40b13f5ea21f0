#!/usr/bin/env bash
# Builds a container image with Go alone. Run it from the module that holds the program.
#
#   IMAGE    its reference (usher:dev)
#   PUSH     1 pushes it, with the credentials of "docker login"; otherwise it is written to OUT/image-ARCH.tar
#   ARCHES   architectures (amd64 and arm64 when pushing, otherwise this machine's)
#   MAIN     the program's package (.)
#   VERSION  what its version command prints (from git)
#   OUT      (dist)
set -euo pipefail

hack=$(cd "$(dirname "$0")" && pwd)
image=${IMAGE:-usher:dev}
case ${PUSH:-0} in
1) destination=(-push) arches=${ARCHES:-amd64 arm64} ;;
0) destination=(-out "${OUT:-dist}") arches=${ARCHES:-$(go env GOARCH)} ;;
*) echo "hack/image.sh: PUSH is 1 or 0, not $PUSH" >&2 && exit 2 ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$hack/image" -buildvcs=false -o "$work/pack" .
binaries=()
for arch in ${arches//,/ }; do
  "$hack/build.sh" linux "$arch" "$work/$arch"
  binaries+=("$arch=$work/$arch")
done
"$work/pack" "${destination[@]}" "$image" "${binaries[@]}"
