# A new Pod that pulls from the private registry names that registry's Secret, which its namespace must have.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: pull-secrets
    match:
      where:
        - anyOf:
            - {path: $container.image, like: &private [registry.example.com/*]}
            - {path: "$pod.spec.volumes[*].image.reference", like: *private}
    append:
      - {path: $pod.spec.imagePullSecrets, key: name, value: {name: registry-credentials}}
