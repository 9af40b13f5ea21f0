# A claim can ask for more storage, but never for less. Kubernetes itself allows less while the
# volume has not grown yet, although the storage system may be growing it already.
# So to take back a request that the storage system cannot meet, you need an exception.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-claim-shrinking
    match:
      kinds: [PersistentVolumeClaim]
      operations: [UPDATE]
    require:
      - {path: spec.resources.requests.storage, min: "${{ $old.spec.resources.requests.storage }}"}
