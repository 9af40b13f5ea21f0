# "usher manifests --helm-values --policy PATH" prints policies, reads and audit.kinds.

# The policy, as text: --set-file policy=policy.yaml. A change restarts no Pod.
# With neither this nor "policies", the starter policy serves, unless the image
# is a Go program with handlers of its own.
policy: null

# More policy files, by name: --set-file policies.team=team.yaml. They load in
# name order, with "policy" among them as policy.yaml.
policies: {}

# An upgrade that gives no policy is refused if the release has one, since it
# would turn enforcement off. Set this to drop the policy all the same.
revertToStarter: false

# The kinds that the policy's look-ups read, written as in the policy. The server
# gets the rights to get, list and watch them. For example:
#   - Namespace
#   - example.com/v1/Widget
#   - {kind: ConfigMap, namespace: platform, name: admission}
reads: []

# Lets the server get the built-in workloads, so that a mutation of a Pod's labels keeps
# to its owner's selector. Put a policy's custom workloads in "reads".
readOwners: true

# For a Go program, whose own "manifests --helm-values" prints these four.
# RBAC rules. One holds in the whole cluster, unless it has a namespace. For example:
#   - {namespace: platform, apiGroups: [""], resources: [secrets], resourceNames: [token], verbs: [get]}
rights: []
# RBAC rules in the release's namespace.
localRights: []
# The names of the program's own flags. A flag of the server's that has such a name gets the prefix usher-.
ownFlags: []
# The program's own arguments. They are apart from extraArgs, since one file's list replaces another's.
ownArgs: []

# Judges what is already stored, into the gauge usher_audit_findings and the log.
audit:
  # How long to wait between audits, such as 1h. Empty means no audit.
  interval: ""
  # The kinds that the policy covers, written as for "reads". The server gets the
  # right to list them, and Namespaces. Pod brings the built-in workloads and LimitRanges.
  kinds: [Pod]

# Namespaces that no rule covers, beside the release's own, kube-system and
# kube-node-lease. Name here the namespace of any other webhook that fails closed.
excludeNamespaces: []

# The name of every object. The default is the release's name.
fullnameOverride: ""

image:
  # No image is published: "make image" builds one.
  repository: usher
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: ""
# For example: [{name: registry-login}]
imagePullSecrets: []

replicas: 2

# No CPU limit: a throttled webhook delays every write that it reviews.
# GOMEMLIMIT is set to three quarters of the memory limit.
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

# The Pods' port for reviews. GKE's private clusters let 10250 through.
port: 8443
# The Pods' port for probes and metrics.
opsPort: 8080
# For an API server that cannot reach Pod addresses, as on EKS with another CNI.
# The namespace must allow privileged Pods.
hostNetwork: false

# Writes fail while no replica runs, so other Pods must not displace one.
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# A constraint with no labelSelector gets one for the release's Pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}

podDisruptionBudget:
  enabled: true

# Labels for every object and for the Pods.
labels: {}
podLabels: {}
podAnnotations: {}

# More arguments for "usher serve", such as --log-format=json.
extraArgs: []
# More variables, as in a container's env.
extraEnv: []

# For the Prometheus Operator, which must be installed.
serviceMonitor:
  enabled: false
  # The labels by which your Prometheus selects its ServiceMonitors.
  labels: {}
  interval: ""

networkPolicy:
  enabled: false
  # The peers that may call each port. An empty list means anyone.
  # Reviews come from the API server, or from the agents of its tunnel.
  reviewsFrom: []
  metricsFrom: []
  # The server calls only the API server, whose address differs by cluster.
  egress:
    - {}
