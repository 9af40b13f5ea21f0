#!/usr/bin/env bash
# Installs into, or removes from, the cluster that kubectl points at.
#
#   hack/deploy.sh up|down
#
#   IMAGE      an image that the cluster can pull; up needs it
#   POLICY     a policy file or folder (the program's own)
#   NAMESPACE  (the program's own)
#   CERTS      self, static or cert-manager (self)
#   MAIN       the program's package (.)
#   TIMEOUT    how long to wait for the rollout (5m)
#   MANIFESTS  where they are kept, and with them static certificates (certs/deploy)
set -euo pipefail

fail() {
  echo "hack/deploy.sh: $*" >&2
  exit 1
}

program() { go run "${MAIN:-.}" "$@"; }

flags=(--certs "${CERTS:-self}" ${POLICY:+--policy "$POLICY"} ${NAMESPACE:+--namespace "$NAMESPACE"})

up() {
  [[ -n ${IMAGE:-} ]] || fail "set IMAGE to an image that the cluster can pull; \"make image\" builds one"
  local dir=${MANIFESTS:-certs/deploy} file first=()
  program manifests "${flags[@]}" --image "$IMAGE" --out "$dir"
  if [[ ${CERTS:-} == static ]]; then
    program certs --inject "$dir"
  fi

  for file in "$dir"/*.yaml; do
    [[ $file == *-webhooks.yaml ]] || first+=(-f "$file")
  done
  kubectl apply "${first[@]}"
  kubectl rollout status -f "$dir"/*-deployment.yaml --timeout "${TIMEOUT:-5m}" ||
    fail "the rollout is not ready, so the webhooks were not applied"
  kubectl apply -f "$dir"/*-webhooks.yaml
}

down() {
  # A managing server removes some of these itself, hence --ignore-not-found.
  program manifests "${flags[@]}" | kubectl delete --ignore-not-found -f -
}

case ${1:-} in
up) up ;;
down) down ;;
*) fail "usage: hack/deploy.sh up|down" ;;
esac
