# Images come only from the company's registry, or are Docker's official ones.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: allowed-registries
    requireImages:
      # A mirror serves whatever anyone has published, so list only the part of it that you trust.
      registries: [registry.example.com, docker.io/library, mirror.example.com/hub/library]
    advice: copy the image to registry.example.com
