# An Ingress has no snippet annotation, which would put configuration of its own into the shared proxy.
# Other annotations have been open to injection too, so keep the ingress controller up to date.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-ingress-snippets
    match:
      kinds: [Ingress]
    require:
      # Any prefix, since each controller has its own, and a flag can change it.
      - {path: 'metadata.annotations["*-snippet"]', present: false}
      - {path: 'metadata.annotations["*-snippets"]', present: false}
    advice: a snippet runs with the rights of the ingress controller, so use one of its other annotations
