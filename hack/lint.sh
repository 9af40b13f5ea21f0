#!/usr/bin/env bash
# Runs gofmt, go vet and golangci-lint on all code, tests included, in every module.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

unformatted=$(find . -name '*.go' -not -path './.tools/*' -exec gofmt -l {} +)
if [[ -n $unformatted ]]; then
  printf 'gofmt would change:\n%s\n' "$unformatted" >&2
  exit 1
fi
find . -name go.mod -not -path './.tools/*' | sort | while read -r module; do
  cd "$root/$(dirname "$module")"
  echo "linting $(go list -m)"
  go mod tidy -diff
  go vet -tags e2e ./...
  golangci-lint run --config "$root/.golangci.yml" ./...
done
