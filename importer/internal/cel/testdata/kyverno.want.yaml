apiVersion: usher.internal/v1
kind: Policy
name: host-mounts
failurePolicy: Ignore
timeoutSeconds: 5
rules:
  - name: host-mounts
    match:
      kinds: [Pod, Deployment, CronJob]
      where:
        - {path: metadata.namespace, noneOf: [legacy]}
    except:
      - where:
          - {path: metadata.namespace, equals: logs}
          - {path: metadata.name, like: [shipper*]}
        reason: PolicyException platform/log-shipper
    require:
      - every: $pod.spec.volumes
        as: volume
        where: [{path: $volume.hostPath, present: true}]
        require:
          - every: $container.volumeMounts
            where: [{path: $it.name, equals: "${{ $volume.name }}"}]
            require: [{path: $it.readOnly, equals: true}]
    advice: mount the host read-only
---
apiVersion: usher.internal/v1
kind: Policy
name: shop-defaults
rules:
  - name: shop-defaults
    match:
      kinds: [Deployment]
      namespaces: [shop]
    default:
      - {path: metadata.labels.team, value: shop}

  - name: shop-defaults-2
    match:
      kinds: [Deployment]
      namespaces: [shop]
    set:
      - {path: "$pod.spec.containers[*].imagePullPolicy", value: Always}
