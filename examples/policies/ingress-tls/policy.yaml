# Each host of an Ingress has a certificate, and is a name in the company's domain, with no wildcard.
# Only the ACME challenge that gets the certificate, as from cert-manager, is served without one.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: ingress-tls
    match:
      kinds: [Ingress]
    each: spec.rules
    require:
      - anyOf:
          - {path: $item.host, oneOf: "${{ spec.tls[*].hosts[*] }}"}
          # The path tells a challenge, since anyone can write cert-manager's label.
          - allOf:
              - {path: $item.http.paths, count: {min: 1, max: 1}}
              - {path: "$item.http.paths[0].path", regex: '/\.well-known/acme-challenge/[\w-]+'}
    advice: list the host under spec.tls, even if its certificate is a wildcard

  - name: ingress-secrets
    match:
      kinds: [Ingress]
    require:
      - {path: "spec.tls[*].secretName", present: true}

  - name: ingress-hosts
    match:
      kinds: [Ingress]
    require:
      - {path: "spec.rules[*].host", regex: '([a-z0-9-]+\.)*example\.com'}
      # These serve hosts that no rule names.
      - {path: spec.defaultBackend, present: false}
      - {path: 'metadata.annotations["*/server-alias*"]', present: false}
