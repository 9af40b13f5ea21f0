#!/usr/bin/env bash
# Builds the static, stripped binary that goes into an image or an archive.
#
#   [MAIN=./cmd/hook] [VERSION=v1.2.3] hack/build.sh OS ARCH OUTPUT
set -euo pipefail

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo dev)}
echo "Building ${MAIN:-.} $version for $1/$2" >&2
CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -buildvcs=false \
  -ldflags "-s -w -X github.com/usher/usher/internal/command.version=$version" -o "$3" "${MAIN:-.}"
