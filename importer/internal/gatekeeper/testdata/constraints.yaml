# Each case is a constraint of the kind, and objects that it admits and refuses.
# An object with no kind is a Pod. Its one container is given as container, and the rest of its spec as spec.
- kind: K8sAllowedRepos
  parameters: {repos: [docker.io/, registry.example.com/shop/]}
  admits: [{container: {image: docker.io/redis}}, {container: {image: "registry.example.com/shop/a:1"}}]
  refuses:
    - container: {image: redis}
    - container: {image: registry-example.com/shop/a}
    - {container: {image: docker.io/a}, spec: {initContainers: [{name: i, image: redis}]}}
    - {container: {image: docker.io/a}, spec: {ephemeralContainers: [{name: e, image: redis}]}}
- kind: K8sAllowedReposv2
  parameters: {allowedImages: [redis, shop/*, "a*b"]}
  admits: [{container: {image: redis}}, {container: {image: shop/a}}]
  refuses: [{container: {image: "redis:7"}}, {container: {image: axb}}]
- kind: K8sDisallowedRepos
  parameters: {repos: [docker.io/]}
  admits: [{container: {image: redis}}]
  refuses: [{container: {image: docker.io/redis}}]
- kind: K8sDisallowedTags
  parameters: {tags: [latest], exemptImages: [own/*]}
  admits: [{container: {image: "redis:7"}}, {container: {image: own/a}}]
  refuses: [{container: {image: "redis:latest"}}, {container: {image: "host:5000/redis"}}]
- kind: K8sImageDigests
  admits: [{container: {image: "redis@sha256:00"}}]
  refuses: [{container: {image: "redis:7"}}]
- kind: K8sContainerLimits
  parameters: {cpu: 500m, memory: 1Gi}
  admits: [{container: {resources: {limits: {cpu: "0", memory: 1024Mi}}}, spec: {ephemeralContainers: [{name: e, image: a}]}}]
  refuses: [{}, {container: {resources: {limits: {cpu: "1", memory: 1Mi}}}}, {container: {resources: {limits: {cpu: 1m, memory: "1e3"}}}}]
- kind: K8sContainerLimits
  parameters: {cpu: "-1", memory: 1Gi}
  admits: [{container: {resources: {limits: {memory: 1Mi}}}}]
  refuses: [{container: {resources: {limits: {memory: 2Gi}}}}]
- kind: K8sContainerRequests
  parameters: {cpu: "1", memory: 1GB}
  admits: [{container: {resources: {requests: {cpu: "1", memory: 9Gi}}}}]
  refuses: [{container: {resources: {requests: {cpu: "2", memory: 1Mi}}}}, {container: {resources: {requests: {cpu: "1"}}}}]
- kind: K8sContainerEphemeralStorageLimit
  parameters: {ephemeral-storage: 1Gi}
  admits: [{container: {resources: {limits: {ephemeral-storage: 1G}}}}]
  refuses: [{}, {container: {resources: {limits: {ephemeral-storage: 2G}}}}]
- kind: K8sContainerRatios
  parameters: {ratio: "2", cpuRatio: "10"}
  admits: [{container: {resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {cpu: "1", memory: 2Gi}}}}, {container: {resources: {limits: {cpu: "0", memory: "0"}}}}]
  refuses: [{}, {container: {resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "1", memory: 3Gi}}}}]
- kind: K8sRequiredResources
  parameters: {requests: [cpu], limits: [memory]}
  admits: [{container: {resources: {requests: {cpu: 1m}, limits: {memory: "0"}}}}]
  refuses: [{container: {resources: {requests: {cpu: 1m}}}}]
- kind: K8sRequiredProbes
  parameters: {probes: [readinessProbe], probeTypes: [httpGet, exec]}
  admits: [{container: {readinessProbe: {httpGet: {port: 80}}}, spec: {initContainers: [{name: s, image: a, restartPolicy: Always}]}}]
  refuses: [{}, {container: {readinessProbe: {tcpSocket: {port: 80}}}}]
- kind: K8sDisallowInteractiveTTY
  admits: [{container: {tty: false}}]
  refuses: [{container: {tty: true}}, {container: {stdin: true}}]
- kind: K8sPSPAutomountServiceAccountTokenPod
  admits: [{spec: {automountServiceAccountToken: false}}]
  refuses: [{}, {spec: {automountServiceAccountToken: true}}]
- kind: K8sPSPAllowPrivilegeEscalationContainer
  admits: [{container: {securityContext: {allowPrivilegeEscalation: false}}}]
  refuses: [{}]
- kind: K8sPSPPrivilegedContainer
  parameters: {exemptImages: [driver]}
  admits: [{}, {container: {image: driver, securityContext: {privileged: true}}}]
  refuses: [{container: {image: driver}, spec: {initContainers: [{name: i, image: "driver:2", securityContext: {privileged: true}}]}}]
- kind: K8sPSPReadOnlyRootFilesystem
  admits: [{container: {securityContext: {readOnlyRootFilesystem: true}}}]
  refuses: [{}]
- kind: K8sPSPProcMount
  parameters: {procMount: Default}
  admits: [{}]
  refuses: [{container: {securityContext: {procMount: Unmasked}}}]
- kind: K8sPSPHostNamespace
  admits: [{spec: {hostNetwork: true}}]
  refuses: [{spec: {hostPID: true}}, {spec: {hostIPC: true}}]
- kind: K8sPSPHostNetworkingPorts
  parameters: {min: 80, max: 90, exemptImages: [own]}
  admits: [{container: {ports: [{containerPort: 1}, {containerPort: 2, hostPort: 90}]}}, {container: {image: own, ports: [{containerPort: 1, hostPort: 1}]}}]
  refuses: [{container: {ports: [{containerPort: 1, hostPort: 80}, {containerPort: 2, hostPort: 91}]}}, {container: {image: own}, spec: {hostNetwork: true}}]
- kind: K8sPSPHostProcess
  admits: [{}]
  refuses: [{spec: {securityContext: {windowsOptions: {hostProcess: true}}}}, {container: {securityContext: {windowsOptions: {hostProcess: true}}}}]
- kind: K8sPSPHostProbesLifecycle
  admits: [{container: {livenessProbe: {httpGet: {port: 80}}}}]
  refuses: [{container: {startupProbe: {tcpSocket: {port: 80, host: a}}}}, {container: {lifecycle: {preStop: {httpGet: {port: 80, host: a}}}}}]
- kind: K8sPSPCapabilities
  parameters: {allowedCapabilities: [CHOWN], requiredDropCapabilities: [NET_RAW, KILL]}
  admits: [{container: {securityContext: {capabilities: {add: [chown], drop: [all]}}}}, {container: {securityContext: {capabilities: {drop: [KILL, NET_RAW]}}}}]
  refuses: [{}, {container: {securityContext: {capabilities: {drop: [KILL]}}}}, {container: {securityContext: {capabilities: {add: [KILL], drop: [ALL]}}}}]
- kind: K8sPSPForbiddenSysctls
  parameters: {allowedSysctls: [net.*], forbiddenSysctls: [net.bad]}
  admits: [{}, {spec: {securityContext: {sysctls: [{name: net.good, value: "1"}]}}}]
  refuses: [{spec: {securityContext: {sysctls: [{name: net.bad, value: "1"}]}}}, {spec: {securityContext: {sysctls: [{name: vm.a, value: "1"}]}}}]
- kind: K8sPSPSELinuxV2
  parameters: {allowedSELinuxOptions: [{level: s0, type: own_t}]}
  admits: [{}, {spec: {securityContext: {seLinuxOptions: {type: own_t}}}}]
  refuses: [{spec: {securityContext: {seLinuxOptions: {user: root}}}}, {container: {securityContext: {seLinuxOptions: {level: s1}}}}]
- kind: K8sPSPAppArmor
  parameters: {allowedProfiles: [runtime/default, localhost/own]}
  admits: [{}, {container: {securityContext: {appArmorProfile: {type: Localhost, localhostProfile: own}}}, spec: {securityContext: {appArmorProfile: {type: Unconfined}}}}]
  refuses:
    - spec: {securityContext: {appArmorProfile: {type: Unconfined}}}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: localhost/other}}
- kind: K8sPSPSeccomp
  parameters: {allowedProfiles: [docker/default, Localhost], allowedLocalhostFiles: [own.json]}
  admits:
    - spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/own.json}}
  refuses: [{}, {container: {securityContext: {seccompProfile: {type: Unconfined}}}, spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}]
- kind: K8sPSPSeccompV2
  parameters: {allowedProfiles: [RuntimeDefault, Localhost], allowedLocalhostFiles: [own.json]}
  admits: [{container: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: own.json}}}}]
  refuses: [{}, {spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: other.json}}}}]
- kind: K8sPSPAllowedUsers
  parameters:
    runAsUser: {rule: MustRunAsNonRoot}
    runAsGroup: {rule: MayRunAs, ranges: [{min: 10, max: 20}]}
    fsGroup: {rule: RunAsAny}
    supplementalGroups: {rule: MustRunAs, ranges: [{min: 10, max: 20}]}
    exemptImages: [own]
  admits: [{container: {image: own}}, {container: {securityContext: {runAsUser: 1}}, spec: {securityContext: {runAsUser: 0, supplementalGroups: [10]}}}]
  refuses:
    - spec: {securityContext: {runAsNonRoot: true}}
    - spec: {securityContext: {runAsNonRoot: true, runAsGroup: 9, supplementalGroups: [10]}}
    - {container: {securityContext: {runAsNonRoot: false}}, spec: {securityContext: {runAsNonRoot: true, supplementalGroups: [10]}}}
- kind: K8sPSPFSGroup
  parameters: {rule: MustRunAs, ranges: [{min: 1, max: 2}, {min: 5, max: 6}]}
  admits: [{spec: {securityContext: {fsGroup: 5}}}]
  refuses: [{}, {spec: {securityContext: {fsGroup: 3}}}]
- kind: K8sPSPVolumeTypes
  parameters: {volumes: [projected, emptyDir]}
  admits: [{spec: {volumes: [{name: v, emptyDir: {}}]}}]
  refuses: [{spec: {volumes: [{name: v, hostPath: {path: /}}]}}]
- kind: K8sPSPFlexVolumes
  parameters: {allowedFlexVolumes: [{driver: own}]}
  admits: [{spec: {volumes: [{name: v, flexVolume: {driver: own}}]}}]
  refuses: [{spec: {volumes: [{name: v, flexVolume: {driver: other}}]}}]
- kind: K8sPSPHostFilesystem
  parameters: {allowedHostPaths: [{pathPrefix: /tmp}, {pathPrefix: /var/log/, readOnly: true}]}
  admits:
    - {container: {volumeMounts: [{name: v, mountPath: /m}]}, spec: {volumes: [{name: v, hostPath: {path: /tmp/a}}]}}
    - {container: {volumeMounts: [{name: v, mountPath: /m, readOnly: true}]}, spec: {volumes: [{name: v, hostPath: {path: /var/log}}]}}
  refuses:
    - spec: {volumes: [{name: v, hostPath: {path: /tmpfs}}]}
    - spec: {initContainers: [{name: i, image: a, volumeMounts: [{name: v, mountPath: /m}]}], volumes: [{name: v, hostPath: {path: /var/log}}]}
- kind: K8sRequiredLabels
  parameters: {message: name a team, labels: [{key: example.com/team, allowedRegex: "^team-"}, {key: app}]}
  admits: [{metadata: {labels: {example.com/team: team-a, app: ""}}}]
  refuses: [{metadata: {labels: {example.com/team: team-a}}}, {metadata: {labels: {example.com/team: my-team-a, app: a}}}]
- kind: K8sRequiredAnnotations
  parameters: {annotations: [{key: owner, allowedRegex: "@"}]}
  admits: [{metadata: {annotations: {owner: "a\nb@c"}}}]
  refuses: [{}, {metadata: {annotations: {owner: a}}}]
- kind: K8sBlockLoadBalancer
  admits: [&nodePort {apiVersion: v1, kind: Service, spec: {type: NodePort}}]
  refuses: [&balancer {apiVersion: v1, kind: Service, spec: {type: LoadBalancer}}]
- kind: K8sBlockNodePort
  admits: [*balancer]
  refuses: [*nodePort]
- kind: K8sExternalIPs
  parameters: {allowedIPs: [192.0.2.1]}
  admits: [*nodePort, {apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1]}}]
  refuses: [{apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1, 192.0.2.2]}}]
- kind: K8sUniqueServiceSelector
  stored: [{apiVersion: v1, kind: Service, metadata: {name: s, namespace: other}, spec: {selector: {a: b}}}]
  admits: [*nodePort, {apiVersion: v1, kind: Service, spec: {selector: {a: b, c: d}}}]
  refuses: [{apiVersion: v1, kind: Service, spec: {selector: {a: b}}}]
- kind: K8sBlockWildcardIngress
  admits: [&ingress {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: a.example.com}]}}]
  refuses: [&hostless {<<: *ingress, spec: {rules: [{}]}}, {<<: *ingress, spec: {rules: [{host: "*.example.com"}]}}]
- kind: K8sUniqueIngressHost
  stored: [{<<: *ingress, metadata: {name: i, namespace: other}}]
  admits: [*hostless]
  refuses: [*ingress]
- kind: K8sHttpsOnly
  parameters: {tlsOptional: false}
  admits: [{<<: *ingress, metadata: &https {annotations: {kubernetes.io/ingress.allow-http: "false"}}, spec: {tls: [{}]}}]
  refuses: [{<<: *ingress, metadata: *https}, {<<: *ingress, spec: {tls: [{}]}}]
- kind: K8sBlockEndpointEditDefaultRole
  admits:
    - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{resources: [endpoints], verbs: [get, patch]}]}
    - {<<: *role, metadata: {name: "system:aggregate-to-edit"}, rules: [{resources: [endpoints], verbs: [get]}, {resources: [pods], verbs: [patch]}]}
  refuses: [{<<: *role, metadata: {name: "system:aggregate-to-edit"}}]
- kind: K8sDisallowAnonymous
  parameters: {allowedRoles: [public], disallowAuthenticated: true}
  admits: [&binding {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {name: public}, subjects: [{kind: Group, name: "system:authenticated"}]}]
  refuses: [{<<: *binding, roleRef: {name: edit}}]
- kind: K8sReplicaLimits
  parameters: {ranges: [{min_replicas: 2, max_replicas: 5}]}
  admits: [&deployment {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, selector: {matchLabels: {a: b, c: d}}}}, {apiVersion: v1, kind: ConfigMap}]
  refuses: [&single {<<: *deployment, spec: {selector: {matchLabels: {a: b}}}}, {apiVersion: apps/v1, kind: DaemonSet, spec: {}}]
- kind: K8sPodDisruptionBudget
  stored: [&budget {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}}]
  admits: [*deployment, {<<: *deployment, spec: {selector: {matchLabels: {a: c}}}}]
  refuses: [*single, {<<: *budget, spec: {maxUnavailable: 0}}]
- kind: K8sHorizontalPodAutoscaler
  parameters: {minimumReplicaSpread: 1, enforceScaleTargetRef: true, ranges: [{min_replicas: 1, max_replicas: 5}]}
  stored:
    - {<<: *deployment, metadata: {name: web}}
    - {apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: s}, spec: {gvks: [{group: apps, version: v1, kind: Deployment}]}}
  admits: [&scaler {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: &web {apiVersion: apps/v1, kind: Deployment, name: web}}}]
  refuses:
    - {<<: *scaler, spec: {maxReplicas: 1, scaleTargetRef: *web}}
    - {<<: *scaler, spec: {maxReplicas: 6, scaleTargetRef: *web}}
    - {<<: *scaler, spec: {maxReplicas: 2, scaleTargetRef: {<<: *web, name: gone}}}
- kind: VerifyDeprecatedAPI
  parameters: {k8sVersion: 1.40, kvs: [{deprecatedAPI: autoscaling/v1, kinds: [HorizontalPodAutoscaler], targetAPI: autoscaling/v2}]}
  admits: [*scaler]
  refuses: [{<<: *scaler, apiVersion: autoscaling/v1}]
- kind: K8sStorageClass
  parameters: {allowedStorageClasses: [fast, gone], includeStorageClassesInMessage: true}
  stored: [&class {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}}, {<<: *class, metadata: {name: slow}}]
  admits: [&claim {apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: fast}}]
  refuses:
    - {<<: *claim, spec: {}}
    - {<<: *claim, spec: {storageClassName: gone}}
    - {apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{spec: {storageClassName: slow}}]}}
- kind: NoUpdateServiceAccount
  parameters: {allowedUsers: [admin], allowedGroups: [admins]}
  old: {<<: *deployment, spec: {template: {spec: {serviceAccountName: a}}}}
  admits: [{<<: *deployment, spec: {replicas: 2, template: {spec: {serviceAccountName: a}}}}]
  refuses: [{<<: *deployment, spec: {template: {spec: {serviceAccountName: b}}}}, *deployment]
