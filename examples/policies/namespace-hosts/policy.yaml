# An Ingress serves only NAMESPACE.example.com and the hosts below it, so it cannot take another team's traffic.
# Other kinds that route, such as HTTPRoute, need rules of their own.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: namespace-hosts
    match:
      kinds: [Ingress]
    require:
      # A rule with no host would serve every host, and fails this test too.
      - path: spec.rules[*].host
        like: &own ["${{ metadata.namespace }}.example.com", "*.${{ metadata.namespace }}.example.com"]
      - path: spec.tls[*].hosts[*]
        like: *own
      # These serve hosts that no rule names.
      - {path: spec.defaultBackend, present: false}
      - {path: 'metadata.annotations["*/server-alias*"]', present: false}
