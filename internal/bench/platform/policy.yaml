# Fifty rules, as a platform team might have: 12 mutations of pods, 30 checks of pods and workloads, and 8 checks of other kinds.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: log-shipper
    match:
      annotations: {sidecar.example.com/inject: log-shipper}
    inject:
      sidecars:
        - name: log-shipper
          image: registry.example.com/infra/shipper:3.2.1
          volumeMounts: [&logs {name: logs, mountPath: /var/log/app}]
      volumes: [{name: logs, emptyDir: {}}]
      app:
        volumeMounts: [*logs]
  - name: secrets-agent
    match:
      annotations: {secrets.example.com/role: "*"}
    inject:
      sidecars:
        - name: secrets-agent
          image: registry.example.com/infra/secrets-agent:2.3.0
          args: ['--role=${{ $pod.metadata.annotations["secrets.example.com/role"] }}']
          volumeMounts: [&secrets {name: platform-secrets, mountPath: /secrets}]
      volumes: [{name: platform-secrets, emptyDir: {medium: Memory}}]
      app:
        volumeMounts: [*secrets]
  - name: registry-mirror
    rewriteImages:
      - {from: docker.io, to: mirror.example.com/hub}
      - {from: quay.io, to: mirror.example.com/quay}
  - name: pull-secret
    match:
      where: [{path: $container.image, like: [registry.example.com/*]}]
    append:
      - {path: $pod.spec.imagePullSecrets, key: name, value: {name: registry-credentials}}
  - name: default-resources
    defaultResources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 256Mi}
  - name: default-cost-center
    default:
      - {path: $pod.metadata.labels.cost-center, value: shared}
  - name: default-pod-security
    default:
      - {path: $pod.spec.securityContext.runAsNonRoot, value: true}
      - {path: $pod.spec.securityContext.seccompProfile, value: {type: RuntimeDefault}}
  - name: default-container-security
    default:
      - {path: $container.securityContext.allowPrivilegeEscalation, value: false}
      - {path: $container.securityContext.readOnlyRootFilesystem, value: true}
  - name: drop-capabilities
    append:
      - {path: $container.securityContext.capabilities.drop, value: ALL}
  - name: default-scratch-size
    each: $pod.spec.volumes
    match: &scratch
      where: [{path: $item.emptyDir, present: true}]
    default:
      - {path: $item.emptyDir.sizeLimit, value: 1Gi}
  - name: spot-nodes
    match:
      labels: {tier: batch}
    append:
      - {path: $pod.spec.tolerations, key: key, value: {key: example.com/spot, operator: Exists, effect: NoSchedule}}
  - name: no-debug
    remove: ["$container.env[name=DEBUG]"]

  - name: pod-security
    except: &agents
      - {namespaces: [monitoring, network], reason: their agents work on the node}
    podSecurity: baseline
  - name: team
    require:
      - {path: $pod.metadata.labels.team, regex: "[a-z][a-z0-9-]*"}
    advice: name the team that is on call for this
  - name: app-labels
    require:
      - {path: '$pod.metadata.labels["app.kubernetes.io/name"]', regex: ".+"}
      - {path: '$pod.metadata.labels["app.kubernetes.io/part-of"]', regex: ".+"}
  - name: cost-center
    require:
      - {path: $pod.metadata.labels.cost-center, oneOf: [shared, retail, logistics, research]}
  - name: reserved-labels
    require:
      - {path: '$pod.metadata.labels["platform.example.com/*"]', present: false}
  - name: scrape-port
    match:
      annotations: {prometheus.io/scrape: "true"}
    require:
      - {path: '$pod.metadata.annotations["prometheus.io/port"]', regex: "[0-9]{2,5}"}
  - name: allowed-registries
    requireImages:
      registries: [registry.example.com, mirror.example.com]
    advice: copy the image to registry.example.com
  - name: fixed-tags
    requireImages: {denyTags: [latest, main, master]}
  - name: payment-digests
    match:
      namespaces: [pci-*]
    requireImages: {digest: true}
  - name: pull-policy
    require:
      - {path: $container.imagePullPolicy, noneOf: [Never]}
  - name: resources-set
    requireResources:
      requests: [cpu, memory]
      limits: [memory]
  - name: resource-bounds
    requireResources:
      min: {cpu: 10m, memory: 16Mi}
      max: {cpu: 4, memory: 8Gi}
  - name: cpu-ratio
    requireResources:
      maxRatio: {cpu: 4}
  - name: non-root
    except: *agents
    require:
      - anyOf:
          - {path: $container.securityContext.runAsNonRoot, equals: true}
          - allOf:
              - {path: $container.securityContext.runAsNonRoot, present: false}
              - {path: $pod.spec.securityContext.runAsNonRoot, equals: true}
  - name: high-user-ids
    except: *agents
    require:
      - {path: $pod.spec.securityContext.runAsUser, min: 1000, optional: true}
      - {path: $container.securityContext.runAsUser, min: 1000, optional: true}
  - name: no-escalation
    except: *agents
    require:
      - {path: $container.securityContext.allowPrivilegeEscalation, equals: false}
  - name: read-only-root
    except:
      - containerTypes: [ephemeral]
    require:
      - {path: $container.securityContext.readOnlyRootFilesystem, equals: true}
    advice: mount an emptyDir where the program writes
  - name: capabilities
    except: *agents
    require:
      - {path: $container.securityContext.capabilities.drop, contains: ALL}
      - {path: "$container.securityContext.capabilities.add[*]", oneOf: [NET_BIND_SERVICE]}
  - name: no-runtime-sockets
    require:
      - {path: "$container.volumeMounts[*].mountPath", notLike: ["*/docker.sock", "*/containerd.sock"]}
  - name: no-inline-storage
    require:
      - {path: "$pod.spec.volumes[*].nfs", present: false}
      - {path: "$pod.spec.volumes[*].iscsi", present: false}
    advice: use a PersistentVolumeClaim
  - name: scratch-size
    each: $pod.spec.volumes
    match: *scratch
    require:
      - {path: $item.emptyDir.sizeLimit, max: 10Gi}
  - name: unprivileged-ports
    require:
      - {path: "$container.ports[*].containerPort", min: 1024}
  - name: no-plain-secrets
    each: $container.env
    match:
      where: [{path: $item.name, regex: "(?i).*(password|token|secret|api_?key)"}]
    require:
      - {path: $item.value, present: false}
    advice: take this variable from a Secret
  - name: probes
    match:
      containerTypes: [regular]
      where: [{path: "$container.ports[*].name", equals: http}]
    require:
      - {path: $container.readinessProbe, present: true}
      - {path: $container.livenessProbe, present: true}
  - name: off-the-control-plane
    except: *agents
    require:
      - {path: "$pod.spec.tolerations[*].key", present: true, notLike: [node-role.kubernetes.io/*]}
  - name: priority-classes
    require:
      - {path: $pod.spec.priorityClassName, notLike: [system-*]}
  - name: grace-period
    require:
      - {path: $pod.spec.terminationGracePeriodSeconds, max: 300, optional: true}
  - name: replica-bounds
    match:
      kinds: [Deployment, StatefulSet]
    require:
      - {path: spec.replicas, max: 50}
  - name: revision-history
    match:
      kinds: [Deployment, StatefulSet, DaemonSet]
    require:
      - {path: spec.revisionHistoryLimit, max: 10, optional: true}
  - name: workload-team
    match:
      kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
    require:
      - {path: metadata.labels.team, present: true, immutable: true}

  - name: one-run-at-a-time
    match: {kinds: [CronJob]}
    require:
      - {path: spec.concurrencyPolicy, oneOf: [Forbid, Replace]}
  - name: no-node-port
    match: {kinds: [Service]}
    require:
      - {path: spec.type, noneOf: [NodePort]}
      - {path: "spec.externalIPs[*]", present: false}
  - name: ingress-hosts
    match: {kinds: [Ingress]}
    require:
      - {path: "spec.rules[*].host", like: ["*.example.com"]}
  - name: no-ingress-snippets
    match: {kinds: [Ingress]}
    require:
      - {path: 'metadata.annotations["*-snippet"]', present: false}
  - name: claim-size
    match: {kinds: [PersistentVolumeClaim]}
    require:
      - {path: spec.resources.requests.storage, max: 500Gi}
  - name: autoscaler-bounds
    match: {kinds: [HorizontalPodAutoscaler]}
    require:
      - {path: spec.maxReplicas, above: "${{ spec.minReplicas }}", max: 50}
  - name: no-wildcard-roles
    match: {kinds: [Role]}
    require:
      - {path: "rules[*].verbs[*]", noneOf: ["*"]}
  - name: on-call-access
    match: {kinds: [Pod/exec, Pod/attach]}
    except:
      - userGroups: [on-call]
    deny: only the on-call group may open a shell in a Pod
