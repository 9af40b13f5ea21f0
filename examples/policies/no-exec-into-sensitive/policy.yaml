# Nobody can exec into, attach to or debug a Pod that is labelled as sensitive, or take that label off the Pod.
# Whoever may create Pods can still run a copy without the label, and the right to nodes/proxy reaches any Pod.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-exec-into-sensitive
    match:
      kinds: [Pod/exec, Pod/attach, Pod/ephemeralcontainers]
      where: [{path: $lookup.pod.metadata.labels.sensitive, equals: "true"}]
    lookup:
      pod: {kind: Pod, name: "${{ $request.name }}"} # an exec has only the Pod's name
    deny: nobody may open a shell in a Pod that is labelled as sensitive

  - name: stays-sensitive
    match:
      kinds: [Pod]
      operations: [UPDATE]
      labels: {sensitive: "true"}
    require:
      - {path: metadata.labels.sensitive, immutable: true}
