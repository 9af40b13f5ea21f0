# Once a ConfigMap, Deployment or Service has an owner label, the label stays until the object is deleted.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: immutable-owner
    match:
      kinds: [ConfigMap, Deployment, Service]
      operations: [UPDATE]
    require:
      - {path: metadata.labels.owner, immutable: true}
