# A claim uses only the storage classes that the platform team has listed for its namespace, or no class.
# A claim that names none gets the cluster's default class before it is checked, so list that one too.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: storage-classes
    match:
      kinds: [PersistentVolumeClaim]
    lookup: &lookup
      allowed: {kind: ConfigMap, namespace: platform, name: storage-classes}
    require:
      - path: spec.storageClassName
        oneOf: &classes ["", '${{ $lookup.allowed.data["${{ metadata.namespace }}"] | "standard" | list }}']
        optional: true
      # Kubernetes still reads this annotation, and prefers it to the field.
      - {path: 'metadata.annotations["volume.beta.kubernetes.io/storage-class"]', oneOf: *classes, optional: true}
    advice: &advice ask the platform team to add the class to the ConfigMap platform/storage-classes

  # Its claims would be refused anyway, but out of sight, and the template cannot be changed afterwards.
  - name: template-classes
    match:
      kinds: [StatefulSet]
    lookup: *lookup
    require:
      - {path: "spec.volumeClaimTemplates[*].spec.storageClassName", oneOf: *classes, optional: true}
    advice: *advice
