# A Pod is labelled with its namespace's cost centre, so that its use can be billed.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: namespace-labels
    set:
      - path: $pod.metadata.labels.cost-centre
        value: '${{ $namespace.metadata.labels.cost-centre | "shared" }}'
