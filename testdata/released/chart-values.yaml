policy: |
  apiVersion: usher.internal/v1
  kind: Policy
  rules:
    - {name: tags, requireImages: {denyTags: [latest]}}
policies:
  team.yaml: |
    apiVersion: usher.internal/v1
    kind: Exceptions
    namespaces: [lab]
    except: [{rules: [tags]}]
revertToStarter: false
reads:
  - Namespace
  - example.com/v1/Mouse(mice)
  - {kind: ConfigMap, namespace: default, name: admission}
audit: {interval: 1h, kinds: [Pod, Ingress]}
excludeNamespaces: [cert-manager]
fullnameOverride: stored
image: {repository: registry.example.com/usher, tag: "1.0", digest: "", pullPolicy: Always}
imagePullSecrets: [{name: login}]
replicas: 3
resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}
port: 10250
opsPort: 9090
hostNetwork: false
priorityClassName: high
nodeSelector: {pool: system}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
podDisruptionBudget: {enabled: false}
labels: {team: platform}
podLabels: {tier: gate}
podAnnotations: {note: kept}
extraArgs: [--log-format=json]
extraEnv: [{name: TZ, value: UTC}]
serviceMonitor: {enabled: true, labels: {release: prometheus}, interval: 15s}
networkPolicy:
  enabled: true
  reviewsFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {team: metrics}}}]
  egress: [{ports: [{port: 6443}]}]
