# What a workload may take, and may reach on its node.
apiVersion: usher.internal/v1
kind: Policy
values:
  maxReplicas: 50
  maxMemory: 8Gi
  nodeAgents: [monitoring]
rules:
  - name: replica-bounds
    match: {kinds: [Deployment, StatefulSet]}
    require: [{path: spec.replicas, max: "${{ $values.maxReplicas }}"}]

  - name: memory-bounds
    requireResources: {max: {memory: "${{ $values.maxMemory }}"}}

  - name: volume-types
    require:
      - path: $pod.spec.volumes[*]
        keys: {oneOf: [name, configMap, secret, projected, downwardAPI, emptyDir, persistentVolumeClaim]}
    except:
      - {namespaces: "${{ $values.nodeAgents }}", reason: they read the node's logs}

  - name: host-mounts-are-read-only
    require:
      - every: $container.volumeMounts
        as: mount
        where:
          - some: $pod.spec.volumes
            where: [{path: $it.name, equals: "${{ $mount.name }}"}, {path: $it.hostPath, present: true}]
        require: [{path: $mount.readOnly, equals: true}]
