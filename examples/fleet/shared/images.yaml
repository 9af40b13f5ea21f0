# Where images come from. Production runs only what the company has built.
apiVersion: usher.internal/v1
kind: Policy
values:
  registries: [registry.example.com]
  tagAction: enforce
rules:
  - name: trusted-registries
    requireImages: {registries: [registry.k8s.io, "${{ $values.registries }}"]}
    advice: copy the image into the company's registry

  - name: fixed-tags
    action: ${{ $values.tagAction }}
    requireImages: {denyTags: [latest]}
