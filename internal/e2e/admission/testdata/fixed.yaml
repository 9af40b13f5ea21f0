# An object of each built-in kind that has fixed fields, and another valid value for some of them.
# NUMBER tells the copies of an object apart.
- object:
    apiVersion: v1
    kind: Pod
    spec: &pod
      containers: [{name: app, image: "app:1", args: [a], env: [{name: A, value: a}]}]
      activeDeadlineSeconds: 9000
      tolerations: [{key: own, operator: Exists}]
      nodeSelector: {disk: slow}
      restartPolicy: Never
  writes:
    spec.hostname: other
    spec.nodeSelector.disk: fast
    spec.containers[*].args: [b]
    metadata.annotations["container.apparmor.security.beta.kubernetes.io/app"]: runtime/default
- object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, loadBalancerClass: example.com/a, ports: [{port: 80}]}}
  writes: {spec.loadBalancerClass: example.com/b}
- object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
  writes: {spec.clusterIP: None, spec.clusterIPs: [None]}
- object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: &claim {accessModes: [ReadWriteOnce], storageClassName: gp2, resources: {requests: {storage: 1Gi}}}
  writes:
    spec.storageClassName: gp3
    spec.accessModes: [ReadWriteMany]
    spec.volumeMode: Block
    spec.resources.requests.storage: 2Gi
    spec.selector.matchLabels.a: b
- object:
    apiVersion: v1
    kind: PersistentVolume
    spec:
      capacity: {storage: 9Gi}
      accessModes: [ReadOnlyMany]
      nfs: {server: a, path: /a}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}
  writes: {spec.nfs.server: b, spec.volumeMode: Block}
- object: {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: a}}
  writes: {data.a: b, binaryData.b: Yg==}
- object: {apiVersion: v1, kind: Secret, immutable: true, type: example.com/a, data: {a: YQ==}}
  writes: {type: example.com/b, data.a: Yg==}
- object: {apiVersion: v1, kind: Node, spec: {providerID: "a://NUMBER", podCIDR: 10.1.0.0/24, podCIDRs: [10.1.0.0/24]}}
  writes: {spec.providerID: "b://b"}
- object: {apiVersion: v1, kind: ResourceQuota, spec: {scopes: [Terminating], hard: {pods: "9000"}}}
  writes: {spec.scopes: [NotTerminating]}
- object:
    apiVersion: apps/v1
    kind: Deployment
    spec: &workload
      selector: {matchLabels: {app: nNUMBER}}
      template: {metadata: {labels: {app: nNUMBER, tier: a}}, spec: {containers: [{name: app, image: "app:1"}]}}
  writes: {spec.selector.matchLabels.tier: a}
- object: {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
  writes: {spec.selector.matchLabels.tier: a}
- object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {set: nNUMBER}}, template: {metadata: {labels: {set: nNUMBER, tier: a}}, spec: {containers: [{name: app, image: "app:1"}]}}}}
  writes: {spec.selector.matchLabels.tier: a}
- object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      <<: *workload
      replicas: 0
      serviceName: a
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  writes:
    spec.volumeClaimTemplates[*].spec.storageClassName: gp3
    spec.serviceName: b
    spec.podManagementPolicy: Parallel
    spec.selector.matchLabels.tier: a
- object: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: a}}
  writes: {data.a: b}
- object:
    apiVersion: batch/v1
    kind: Job
    spec: {manualSelector: true, selector: {matchLabels: {job: nNUMBER}}, completions: 1, parallelism: 3, podReplacementPolicy: Failed, template: {metadata: {labels: {job: nNUMBER, tier: a}}, spec: *pod}}
  writes:
    spec.completions: 2
    spec.completionMode: Indexed
    spec.selector.matchLabels.tier: a
    spec.template.spec.nodeSelector.disk: fast
    spec.podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [3]}}]}
- object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
  writes: {spec.controller: example.com/b}
- since: "1.33"
  object: {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 10.2.0.NUMBER}, spec: {parentRef: {group: example.com, resource: as, name: a}}}
  writes: {spec.parentRef.name: b}
- since: "1.33"
  object: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: ["fd00:NUMBER::/120"]}} # no Service gets an address from it
  writes: {spec.cidrs: ["fd01::/120"]}
- object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: []}
  writes: {addressType: IPv6}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}}
  writes: {roleRef.name: view}
- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *role}
  writes: {roleRef.name: view}
- object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a, parameters: {type: gp2}, allowVolumeExpansion: true}
  writes: {parameters.type: gp3, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}
- object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {attachRequired: true}}
  writes: {spec.attachRequired: false, spec.volumeLifecycleModes: [Ephemeral]}
- object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: a.example.com, nodeID: a}]}}
  writes: {"spec.drivers[*].nodeID": b}
- object: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: gp2, capacity: 1Gi}
  writes: {storageClassName: gp3, nodeTopology.matchLabels.a: b}
- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a.example.com, nodeName: a, source: {persistentVolumeName: a}}}
  writes: {spec.nodeName: b}
- since: "1.34"
  object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a.example.com, parameters: {iops: "1"}}
  writes: {parameters.iops: "2"}
- object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1, description: a}
  writes: {value: 2, preemptionPolicy: Never}
- object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, scheduling: {nodeSelector: {a: a}}}
  writes: {handler: b}
- object:
    apiVersion: events.k8s.io/v1
    kind: Event
    eventTime: "2026-01-01T00:00:00.000000Z"
    reportingController: example.com/a
    reportingInstance: a
    action: a
    reason: a
    type: Normal
    note: a
    regarding: {kind: Pod, namespace: default, name: a}
  writes: {note: b, type: Warning}
- since: "1.34"
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: &devices {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
  writes: {"spec.devices.requests[*].exactly.deviceClassName": b}
- since: "1.34"
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
  writes: {"spec.spec.devices.requests[*].exactly.deviceClassName": b}
- since: "1.34"
  object: {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, spec: {driver: a.example.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}}}
  writes: {spec.driver: b.example.com, spec.pool.name: b}
- object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: things.nNUMBER.example.com}
    spec:
      group: nNUMBER.example.com
      scope: Namespaced
      names: {plural: things, kind: Thing}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  writes: {spec.scope: Cluster}
