#!/usr/bin/env bash
# Runs each fuzz target in turn for FUZZTIME. A failing input is saved under the
# package's testdata/fuzz, where go test runs it from then on.
set -euo pipefail
cd "$(dirname "$0")/.."

grep -rEo --include='*_test.go' --exclude-dir=.tools '^func Fuzz[A-Za-z0-9]+' . | sort | while IFS=: read -r file declaration; do
  name=${declaration#func }
  echo "== $(dirname "$file") $name"
  go test "$(dirname "$file")" -run '^$' -fuzz "^$name\$" -fuzztime "${FUZZTIME:-1m}" -fuzzminimizetime 5s | tail -n 20
done
