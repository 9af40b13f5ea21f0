# The Ingresses of only one namespace serve a host. There they may share it, as cert-manager's solver and a canary do.
# Hosts are compared as text, so a wildcard, or a rule with no host, can overlap others: see namespace-hosts.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: unique-hosts
    match:
      kinds: [Ingress]
    each: spec.rules
    lookup:
      taken:
        kind: Ingress
        namespace: "*"
        where:
          - {path: "spec.rules[*].host", equals: "${{ $item.host }}", optional: true}
          - {path: metadata.namespace, noneOf: ["${{ metadata.namespace }}"]}
    require:
      - {path: $lookup.taken, present: false}

  - name: no-host-aliases
    match:
      kinds: [Ingress]
    require:
      - {path: 'metadata.annotations["*/server-alias*"]', present: false}
    advice: give each host a rule
