#!/usr/bin/env bash
# Builds release archives, each with usher, usher-import and the Helm chart, and their checksums.
#
#   PLATFORMS  OS/ARCH pairs (Linux, macOS and Windows, each on amd64 and arm64)
#   VERSION    (from git)
#   OUT        (dist)
set -euo pipefail

mkdir -p "${OUT:-dist}"
out=$(cd "${OUT:-dist}" && pwd)
cd "$(dirname "$0")/.."
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}
VERSION=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo dev)}
export VERSION

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
archives=()
for platform in ${platforms//,/ }; do
  os=${platform%/*} arch=${platform#*/}
  name=usher-$VERSION-$os-$arch
  mkdir "$work/$name"
  cp -R LICENSE deploy/chart "$work/$name"
  sed "s|^appVersion: .*|appVersion: \"$VERSION\"|" deploy/chart/Chart.yaml >"$work/$name/chart/Chart.yaml"
  exe=
  [[ $os != windows ]] || exe=.exe
  MAIN=. hack/build.sh "$os" "$arch" "$work/$name/usher$exe"
  (cd importer && MAIN=. ../hack/build.sh "$os" "$arch" "$work/$name/usher-import$exe")
  if [[ $os == windows ]]; then
    # git writes the zip, since zip itself is often not installed.
    git -C "$work/$name" init --quiet
    git -C "$work/$name" add --force .
    git -C "$work/$name" archive --prefix "$name/" --output "$out/$name.zip" "$(git -C "$work/$name" write-tree)"
    archives+=("$name.zip")
  else
    tar -czf "$out/$name.tar.gz" -C "$work" "$name"
    archives+=("$name.tar.gz")
  fi
done

cd "$out"
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
"${checksum[@]}" "${archives[@]}" | tee SHA256SUMS
