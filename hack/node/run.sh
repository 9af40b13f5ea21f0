#!/usr/bin/env bash
# Runs a command beside a throwaway one-node cluster in which Pods really run, as the context "node".
#
#   hack/node/run.sh IMAGE_ARCHIVE COMMAND...
#
#   LOGS  where the cluster's programs log (dist/node)
#
# The cluster and the command have namespaces of their own, with no route out, and the cluster ends with the
# command. It changes no cgroup and no machine-wide kernel setting, so no container's limits are enforced.
# It needs root, what packages.sh installs, and on PATH etcd, kubectl and the servers of Kubernetes.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
logs=${LOGS:-dist/node}
node=10.87.0.1
state=/run/node

fail() {
  echo "hack/node/run.sh: $*" >&2
  exit 1
}

start() { "$@" </dev/null >"$logs/$1.log" 2>&1 & }

await() {
  local deadline=$((SECONDS + 180))
  until "$@" >"$logs/await.log" 2>&1; do
    ((SECONDS < deadline)) || { tail -n 15 "$logs"/*.log >&2 && fail "gave up waiting for: $*"; }
    sleep 0.3
  done
}

isolate_files() {
  local path
  for path in /run /var/lib /var/log; do mount -t tmpfs tmpfs "$path"; done
  mkdir -p "$state/sys"
  for path in /proc/sys/vm /proc/sys/kernel /proc/sys/fs; do mount --bind -o ro "$path" "$path"; done
  # The kubelet insists on setting these, so it gets plain files in their place.
  for path in kernel/panic kernel/panic_on_oops vm/overcommit_memory; do
    echo 0 >"$state/${path#*/}"
    mount --bind "$state/${path#*/}" "/proc/sys/$path"
  done
  # Only a new sysfs shows this network's devices.
  mount -t sysfs -o ro sysfs "$state/sys"
  for path in /sys/class/net /sys/devices/virtual/net; do mount --bind "$state$path" "$path"; done
  ! mountpoint -q /sys/fs/cgroup/unified || umount /sys/fs/cgroup/unified # crun refuses a hybrid layout
  for path in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro "$path"; done
  # For the kubelet's volumes. unshare has made every mount private, so nothing reaches the machine's.
  mount --make-rshared /
}

make_network() {
  hostname node
  ip link set lo up
  ip link add pods type bridge
  ip address add "$node/24" dev pods
  ip link set pods up
  ip route add default dev pods # for Services' addresses; the bridge joins only Pods
}

# add_user NAME GROUP writes NAME.kubeconfig.
add_user() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$1,$1,$2" >>"$state/tokens.csv"
  cat >"$state/$1.kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: node
clusters: [{name: node, cluster: {server: "https://$node:6443", certificate-authority: $state/certs/apiserver.crt}}]
users: [{name: user, user: {token: "$token"}}]
contexts: [{name: node, context: {cluster: node, user: user}}]
YAML
}

start_control_plane() {
  add_user admin system:masters
  add_user system:node:node system:nodes
  openssl genrsa -out "$state/accounts.key" 2048 2>/dev/null
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=apiserver -keyout "$state/client.key" -out "$state/client.crt" 2>/dev/null

  start etcd --data-dir /var/lib/etcd --unsafe-no-fsync
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$state/certs" \
    --advertise-address "$node" --service-cluster-ip-range 10.87.1.0/24 --allow-privileged \
    --token-auth-file "$state/tokens.csv" --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction,OwnerReferencesPermissionEnforcement \
    --kubelet-client-certificate "$state/client.crt" --kubelet-client-key "$state/client.key" \
    --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$state/accounts.key" --service-account-signing-key-file "$state/accounts.key"
  await kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false \
    --kube-api-qps 200 --kube-api-burst 400 --use-service-account-credentials \
    --service-account-private-key-file "$state/accounts.key" --root-ca-file "$state/certs/apiserver.crt" \
    --flex-volume-plugin-dir "$state/flex"
  start kube-scheduler --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false
}

import_image() { ctr --namespace k8s.io images import - >>"$logs/images.log"; }

# import_busybox NAME COMMAND_AS_JSON makes an image of this machine's busybox, since none can be pulled.
import_busybox() {
  local work tool
  work=$(mktemp -d -p "$state")
  mkdir "$work/bin"
  cp "$(command -v busybox)" "$work/bin/"
  for tool in $(busybox --list | grep -vx busybox); do ln -s busybox "$work/bin/$tool"; done
  tar -C "$work" -cf "$work/layer.tar" bin
  cat >"$work/config.json" <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Env": ["PATH=/bin"], "Cmd": $2},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -c-64)"]}}
JSON
  echo '[{"Config": "config.json", "RepoTags": ["'"$1"'"], "Layers": ["layer.tar"]}]' >"$work/manifest.json"
  tar -C "$work" -c manifest.json config.json layer.tar | import_image
}

start_node() {
  cp "$here"/{crun,pods.conflist} "$state"
  start containerd --config "$here/containerd.toml"
  await ctr version
  import_busybox pause:local '["sh", "-c", "trap exit TERM; sleep 999999 & wait"]'
  import_busybox busybox:1.37 '["sh"]' # the starter policy's sidecar
  import_image <"$1"
  start kubelet --config "$here/kubelet.yaml" --kubeconfig "$state/system:node:node.kubeconfig" --node-ip "$node"
  # The zeros leave the machine's settings alone.
  start kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --cluster-cidr 10.87.0.0/24 --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  await kubectl wait --for=condition=Ready node/node --timeout=1s
  await kubectl get serviceaccount default
}

if [[ ${1:-} != --isolated || $$ != 1 ]]; then
  [[ -f ${1:-} && $# -ge 2 ]] || fail "usage: hack/node/run.sh IMAGE_ARCHIVE COMMAND..."
  ((EUID == 0)) || fail "a kubelet needs root. For a cluster of your own, such as kind, use make e2e-cluster."
  missing=$("$here/packages.sh" --missing)
  [[ -z $missing ]] || fail "run hack/node/packages.sh, which installs: $missing"
  mkdir -p "$logs"
  exec unshare --net --mount --pid --uts --ipc --kill-child --mount-proc "$here/run.sh" --isolated "$@"
fi

trap 'exit 130' INT TERM # a namespace's first process gets no default action
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY CONTAINERD_ADDRESS
export KUBECONFIG=$state/admin.kubeconfig KUBECACHEDIR=$state/cache
isolate_files
make_network
start_control_plane
start_node "$2"
"${@:3}"
