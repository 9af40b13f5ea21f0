# Containers drop every Linux capability, and may add back only the one for low ports.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: drop-all
    append:
      - {path: $container.securityContext.capabilities.drop, value: ALL}

  - name: added-capabilities
    require:
      - {path: "$container.securityContext.capabilities.add[*]", oneOf: [NET_BIND_SERVICE]}
      # A privileged container has them all, whatever it drops.
      - {path: $container.securityContext.privileged, noneOf: [true]}
