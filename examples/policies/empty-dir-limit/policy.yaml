# Each emptyDir volume on the node's disk has a size limit: 1Gi by default, and 10Gi at most.
# To bound all that a Pod writes, limit its ephemeral-storage too.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: empty-dir-default
    each: $pod.spec.volumes
    match: &onDisk
      where:
        - {path: $item.emptyDir, present: true}
        - {path: $item.emptyDir.medium, notLike: [Memory, HugePages*]}
    default:
      - {path: $item.emptyDir.sizeLimit, value: 1Gi}

  - name: empty-dir-limit
    each: $pod.spec.volumes
    match: *onDisk
    require:
      - {path: $item.emptyDir.sizeLimit, max: 10Gi}
