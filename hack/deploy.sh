#!/usr/bin/env bash
# Installs into, or removes from, the cluster that kubectl points at.
#
#   hack/deploy.sh up|down
#
#   IMAGE      an image that the cluster can pull; up needs it
#   POLICY     a policy file or folder (the program's own)
#   NAMESPACE  (the program's own)
#   MANIFEST_FLAGS  more flags for the manifests command, such as "--name gate --port 10250"
#   CERTS      self, static or cert-manager (self)
#   MAIN       the program's package (.)
#   TIMEOUT    how long to wait for the rollout, and then for the policy (5m)
#   MANIFESTS  where they are kept, and with them static certificates (certs/deploy)
set -euo pipefail

fail() {
  echo "hack/deploy.sh: $*" >&2
  exit 1
}

program() { go run "${MAIN:-.}" "$@"; }

certs=${CERTS:-self}
flags=(--certs "$certs" ${POLICY:+--policy "$POLICY"} ${NAMESPACE:+--namespace "$NAMESPACE"})
read -ra more <<<"${MANIFEST_FLAGS:-}"
flags+=(${more[@]+"${more[@]}"})
timeout=${TIMEOUT:-5m}

# written FILE JSONPATH and live FILE JSONPATH read a manifest, and its object in the cluster.
written() { kubectl create --dry-run=client -f "$1" -o "jsonpath=$2"; }
live() { kubectl get --ignore-not-found -f "$1" -o "jsonpath=$2"; }

# Removing the install deletes its namespace, so it must not be one that holds other work.
require_own_namespace() {
  local file=$1/00-namespace.yaml label='{.metadata.labels.app\.kubernetes\.io/name}' owner found
  namespace=$(written "$file" '{.metadata.name}')
  owner=$(written "$file" "$label")
  found=$(live "$file" "{.metadata.name}=$label")
  [[ -z $found || $found == "$namespace=$owner" ]] ||
    fail "the namespace $namespace is not this install's. Set NAMESPACE to a new one or, to hand this one over," \
      "run: kubectl label namespace $namespace app.kubernetes.io/name=$owner"
}

# A variable that is forgotten would bring back its default: the starter policy, for one.
require_same_settings() {
  local name given
  given=$(live "$1/00-namespace.yaml" '{.metadata.annotations.usher\.internal/deployed-with}')
  for name in $given; do
    [[ -n ${!name:-} ]] || fail "the last deploy set $name: set it again"
  done
}

up() {
  [[ -n ${IMAGE:-} ]] || fail "set IMAGE to an image that the cluster can pull; \"make image\" builds one"
  local dir=${MANIFESTS:-certs/deploy} file first=()
  program manifests "${flags[@]}" --image "$IMAGE" --out "$dir"
  require_own_namespace "$dir"
  require_same_settings "$dir"
  if [[ $certs == static ]]; then
    [[ -n $(compgen -G "$dir/*tls-secret.yaml") || -z $(live "$dir/50-deployment.yaml" '{.metadata.name}') ]] ||
      fail "$dir lacks the installed certificates, and calls would fail until new ones arrive: set MANIFESTS to the folder that has them"
    program certs --inject "$dir"
  fi

  for file in "$dir"/*.yaml; do
    [[ $file == *-webhooks.yaml ]] || first+=(-f "$file")
  done
  kubectl apply "${first[@]}"
  kubectl annotate --overwrite namespace "$namespace" "usher.internal/deployed-with=${POLICY:+POLICY }${MANIFEST_FLAGS:+MANIFEST_FLAGS }${CERTS:+CERTS}"
  kubectl rollout status -f "$dir/50-deployment.yaml" --timeout "$timeout" ||
    fail "the rollout is not ready, so the webhooks were not applied"
  # A server that manages itself adds each entry with its caBundle, and only once it has been reached.
  [[ $certs != static ]] || kubectl apply -f "$dir/90-webhooks.yaml"
  program status --install "$namespace/$(written "$dir/50-deployment.yaml" '{.metadata.name}')" ${POLICY:+--policy "$POLICY"} --wait "$timeout" ||
    fail "the policy is not in force, or the install has a fault"
}

down() {
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  program manifests "${flags[@]}" --out "$scratch" 2>"$scratch/notes" || fail "$(<"$scratch/notes")"
  require_own_namespace "$scratch"
  # A managing server removes some of these itself, hence --ignore-not-found.
  kubectl delete --ignore-not-found -f "$scratch"
}

case ${1:-} in
up) up ;;
down) down ;;
*) fail "usage: hack/deploy.sh up|down" ;;
esac
